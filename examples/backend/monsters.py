"""A wolf that hunts in the yard, and a dragon and a bat in the lair."""

from api import AUTH, find, service, steer, update
from places import LAIR, NEST, NEST_CENTRE, visitors
from throng.v1 import game_pb2 as game
from throng.v1.types_pb2 import Vector3

WOLF = 1000
DRAGON = 1001
BAT = 1002

# Animations. Throng only carries the numbers; clients decide what to play.
SLEEP = 0
ROAR = 1

TOWARDS_ENTRANCE_DEG = 270
BAT_ROUTE = [Vector3(x=10, y=3, z=10), Vector3(x=16, y=9, z=10)]

MONSTERS = [
    game.Npc(character_id=WOLF, position=Vector3(y=2, z=8), attributes={"name": "Wolf", "health": "100"}),
    game.Npc(
        character_id=DRAGON,
        world=LAIR,
        position=NEST_CENTRE,
        yaw_deg=TOWARDS_ENTRANCE_DEG,
        profile="dragon",
        # It is seen from all over the lair, though others are seen from only 100 m.
        view_range_m=500,
        attributes={"name": "Dragon", "health": "5000"},
    ),
    game.Npc(
        character_id=BAT,
        world=LAIR,
        position=BAT_ROUTE[0],
        mode="flying",
        attributes={"name": "Bat", "health": "20"},
    ),
]


def set_up() -> None:
    """NPCs outlive the backend, so those of an earlier run keep their wounds."""
    present = {monster.character_id for monster in find(WOLF, DRAGON, BAT)}
    missing = [monster for monster in MONSTERS if monster.character_id not in present]
    if missing:
        service.Spawn(game.SpawnRequest(npcs=missing), metadata=AUTH)
    steer(game.Steering(character_id=BAT, waypoints=BAT_ROUTE, is_loop=True))


def hunt(player_id: int) -> None:
    steer(game.Steering(character_id=WOLF, chase_character_id=player_id, arrival_radius_m=2))


def guard_nest() -> None:
    """The dragon roars at an intruder and keeps facing it, or else goes back to sleep."""
    if intruders := visitors[NEST]:
        steer(game.Steering(character_id=DRAGON, face_character_id=min(intruders)))
        update(game.Change(character_id=DRAGON, animation=ROAR))
    else:
        steer(game.Steering(character_id=DRAGON, yaw_deg=TOWARDS_ENTRANCE_DEG))
        update(game.Change(character_id=DRAGON, animation=SLEEP))
