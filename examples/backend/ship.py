"""A ship that anyone aboard may steer. It is a platform, so they walk about on it while it sails."""

from api import AUTH, service, tell
from places import BERTH, SHIP, YARD, change_in_yard, characters_in
from throng.v1 import game_pb2 as game
from throng.v1.types_pb2 import Block, Vector3

SPEED_M_S = 4
TURN_DEG_S = 20
# Around the deck in ship.obj, and high enough for one who jumps.
ABOARD = Vector3(x=4, y=6, z=12)
ORDERS = {
    "ahead": game.Helm(speed_m_s=SPEED_M_S),
    "port": game.Helm(speed_m_s=SPEED_M_S, turn_deg_s=TURN_DEG_S),
    "starboard": game.Helm(speed_m_s=SPEED_M_S, turn_deg_s=-TURN_DEG_S),
    "stop": game.Helm(),
}


def steer(player_id: int, order: str) -> None:
    """Nothing stops a platform, so a real game would also Cast ahead for the shore."""
    if player_id in crew():
        change_in_yard(game.Object(object_id=SHIP, helm=ORDERS[order]))
        tell(player_id, f"Aye, {order}")
    else:
        tell(player_id, "You are not aboard")


def call_home(player_id: int) -> None:
    change_in_yard(game.Object(object_id=SHIP, move_to=game.MoveTo(position=BERTH, speed_m_s=SPEED_M_S)))
    tell(player_id, "The ship returns to the pier")


def crew() -> set[int]:
    request = game.ListObjectsRequest(world=YARD, after_object_id=SHIP - 1)
    ship = service.ListObjects(request, metadata=AUTH).objects[0]
    return characters_in(YARD, Block(centre=ship.position, size=ABOARD, yaw_deg=ship.yaw_deg))
