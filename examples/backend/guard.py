"""A guard who fills the gate to the pier. He needs no orders for that: `contact` in game.toml makes him a wall."""

from api import find, is_near, spawn_missing, steer, tell
from throng.v1 import game_pb2 as game
from throng.v1.types_pb2 import Vector3

GUARD = 1300
POST = Vector3(z=-29.75)
# Straight out of the gate first, or he would catch on its side.
STEP_OUT = Vector3(z=-28.5)
ASIDE = Vector3(x=-2, z=-28.5)
EARSHOT_M = 5


def set_up() -> None:
    spawn_missing(game.Npc(character_id=GUARD, position=POST, attributes={"name": "Guard"}))


def ask(player_id: int) -> None:
    """He leaves the gate if he is in it, and otherwise goes back."""
    match find(GUARD, player_id):
        case [guard, player] if is_near(guard, player, EARSHOT_M):
            is_in_gate = guard.position.z < (POST.z + STEP_OUT.z) / 2
            waypoints = [STEP_OUT, ASIDE if is_in_gate else POST]
            steer(game.Steering(character_id=GUARD, waypoints=waypoints, speed_m_s=2, arrival_radius_m=0.1, yaw_deg=0))
            tell(player_id, "The guard stands aside" if is_in_gate else "The guard goes back to his post")
        case _:
            tell(player_id, "The guard cannot hear you")
