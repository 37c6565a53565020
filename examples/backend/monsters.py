"""The dragon and the bat in the lair."""

from api import spawn_missing, steer, update
from places import LAIR, NEST, NEST_CENTRE, visitors
from throng.v1 import game_pb2 as game
from throng.v1.types_pb2 import Vector3

DRAGON = 1200
BAT = 1201

# Animations. Throng only carries the numbers; clients decide what to play.
SLEEP = 0
ROAR = 1

TOWARDS_ENTRANCE_DEG = 270
BAT_ROUTE = [Vector3(x=10, y=3, z=10), Vector3(x=16, y=9, z=10)]

MONSTERS = [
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
    spawn_missing(*MONSTERS)
    steer(game.Steering(character_id=BAT, waypoints=BAT_ROUTE, is_loop=True))


def guard_nest() -> None:
    """The dragon roars at an intruder and keeps facing it, or else goes back to sleep."""
    if intruders := visitors[NEST]:
        steer(game.Steering(character_id=DRAGON, face_character_id=min(intruders)))
        update(game.Change(character_id=DRAGON, animation=ROAR))
    else:
        steer(game.Steering(character_id=DRAGON, yaw_deg=TOWARDS_ENTRANCE_DEG))
        update(game.Change(character_id=DRAGON, animation=SLEEP))
