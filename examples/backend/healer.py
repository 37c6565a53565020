"""A healer who walks to the player who called last, and stays there."""

from api import AUTH, find, service, spawn_missing, steer, tell, update
from places import YARD
from players import FULL_HEALTH
from throng.v1 import events_pb2 as events
from throng.v1 import game_pb2 as game
from throng.v1.types_pb2 import Vector3

HEALER = 1100
HUT = Vector3(x=8, z=-10)
MAX_WALK_M = 50


def set_up() -> None:
    spawn_missing(game.Npc(character_id=HEALER, position=HUT, profile="healer", attributes={"name": "Healer"}))


def call(player_id: int) -> None:
    match find(HEALER, player_id):
        case [healer, patient] if patient.world == YARD:
            set_off(healer.position, patient.position, player_id)
        case _:
            tell(player_id, "Nobody answers")


def set_off(start: Vector3, end: Vector3, patient_id: int) -> None:
    route = game.Route(to=end, **{"from": start})  # `from` is a keyword
    path = service.FindPath(game.FindPathRequest(world=YARD, routes=[route]), metadata=AUTH).paths[0]
    if path.length_m > MAX_WALK_M:
        tell(patient_id, "You are too far for the healer")
        return
    # She tries an incomplete path too, since a door may open before she gets there.
    if path.is_complete:
        tell(patient_id, f"The healer has {path.length_m:.0f} m to walk")
    # The event that ends the walk does not say whom it was for.
    update(game.Change(character_id=HEALER, attributes={"patient": str(patient_id)}))
    steer(game.Steering(character_id=HEALER, destination=end, arrival_radius_m=1.5))


def handle(event: events.Event) -> None:
    if event.kind not in (events.EVENT_KIND_ARRIVED, events.EVENT_KIND_BLOCKED):
        return
    for healer in find(HEALER):
        patient_id = int(healer.attributes["patient"])
        if event.kind == events.EVENT_KIND_ARRIVED:
            # A real game would check that the patient is still there.
            update(game.Change(character_id=patient_id, attributes={"health": FULL_HEALTH}))
            tell(patient_id, "The healer heals you")
        elif event.reason == "closed_door":
            # She has given up, and does not go on by herself when it opens.
            tell(patient_id, "The healer is shut in. Open her door, and call again")
        else:
            tell(patient_id, "The healer cannot get to you")
