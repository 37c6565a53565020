"""Two worlds of one level, and their door, lift, ship and triggers."""

from collections.abc import Collection

from api import AUTH, service, teleport
from throng.v1 import game_pb2 as game
from throng.v1.types_pb2 import Block, Vector3

# Worlds
YARD = 0
LAIR = 1

# Objects
DOOR = 1
PORCH = 2
LIFT = 3
CHEST = 4
PORTAL = 5
NEST = 6
SHIP = 7
SEA = 8

# The lift's centre when it lies on the ground, and when it is level with the tower's roof.
FLOORS = {"down": Vector3(x=-20, y=0.15, z=5.5), "up": Vector3(x=-20, y=5.85, z=5.5)}
NEST_CENTRE = Vector3(x=150)
# The ship lies along the pier, with its deck at the same height and its bow out to sea.
BERTH = Vector3(x=5.05, z=-42)


def box(centre: Vector3, x_m: float, y_m: float, z_m: float) -> Block:
    return Block(centre=centre, size=Vector3(x=x_m, y=y_m, z=z_m))


OBJECTS = {
    YARD: [
        game.Object(object_id=DOOR, door=game.Door(block=box(Vector3(x=8, y=2, z=-8), 3, 4, 0.3))),
        game.Object(object_id=PORCH, trigger=box(Vector3(x=8, y=2, z=-8), 6, 8, 9)),
        game.Object(object_id=LIFT, platform=game.Platform(block=box(FLOORS["down"], 3, 0.3, 3), speed_m_s=4)),
        game.Object(object_id=CHEST, trigger=box(Vector3(x=-18, y=6.5), 1, 1, 1)),
        game.Object(object_id=PORTAL, trigger=box(Vector3(x=-23.5, y=7), 1, 2, 2)),
        game.Object(object_id=SHIP, platform=game.Platform(block=Block(centre=BERTH, yaw_deg=180), deck="ship")),
        game.Object(object_id=SEA, trigger=box(Vector3(y=-3, z=-115), 400, 2, 170)),
    ],
    LAIR: [
        game.Object(object_id=PORTAL, trigger=box(Vector3(x=-23.5, y=7), 1, 2, 2)),
        game.Object(object_id=NEST, trigger=box(NEST_CENTRE, 60, 60, 60)),
    ],
}

# The players who are in each trigger that stays in effect until the last has left.
visitors: dict[int, set[int]] = {PORCH: set(), NEST: set()}


def set_up(player_ids: Collection[int]) -> None:
    """Creates only what is missing, so that a restart does not drop the lift from under its riders."""
    worlds = {listed.world for listed in service.ListWorlds(game.ListWorldsRequest(), metadata=AUTH).worlds}
    for world, objects in OBJECTS.items():
        if world not in worlds:
            service.CreateWorld(game.CreateWorldRequest(world=world), metadata=AUTH)
        # One page holds 1,000. A larger game goes on with `after_object_id`.
        page = service.ListObjects(game.ListObjectsRequest(world=world), metadata=AUTH)
        present = {listed.object.object_id for listed in page.objects}
        missing = [wanted for wanted in objects if wanted.object_id not in present]
        if missing:
            service.SetObject(game.SetObjectRequest(world=world, objects=missing), metadata=AUTH)
        print(f"World {world}: found {len(present)} objects, and made {len(missing)}.", flush=True)
        for wanted in objects:
            if wanted.object_id in visitors:
                visitors[wanted.object_id] = characters_in(world, wanted.trigger).intersection(player_ids)


def characters_in(world: int, block: Block) -> set[int]:
    found = service.Query(game.QueryRequest(world=world, block=block), metadata=AUTH)
    return {character.character_id for character in found.characters}


def change_in_yard(change: game.Object) -> None:
    service.SetObject(game.SetObjectRequest(world=YARD, objects=[change]), metadata=AUTH)


def swing_door() -> None:
    change_in_yard(game.Object(object_id=DOOR, is_open=bool(visitors[PORCH])))


def send_lift(floor: str) -> None:
    change_in_yard(game.Object(object_id=LIFT, move_to=game.MoveTo(position=FLOORS[floor])))


def send_to(player_id: int, world: int) -> None:
    """The player arrives at the spawn point, facing +X, where the lair has its nest."""
    teleport(game.Destination(character_id=player_id, world=world, yaw_deg=90))
