"""Crates and a ball on the shore. Throng simulates them, and whoever walks into one pushes it."""

from api import AUTH, find, service, teleport
from places import SEA
from throng.v1 import events_pb2 as events
from throng.v1 import game_pb2 as game
from throng.v1.types_pb2 import Vector3

BALL = 1400
CRATE_SIZE = Vector3(x=1, y=1, z=1)


def crate(body_id: int, centre: Vector3) -> game.Body:
    return game.Body(character_id=body_id, position=centre, box_size=CRATE_SIZE, mass_kg=20)


BODIES = [
    game.Body(character_id=BALL, position=Vector3(x=3, y=0.5, z=-20), sphere_radius_m=0.5, mass_kg=2, restitution=0.6),
    crate(1401, Vector3(x=-3, y=0.5, z=-20)),
    crate(1402, Vector3(x=-4.2, y=0.5, z=-20)),
    crate(1403, Vector3(x=-3.6, y=1.5, z=-20)),
]
HOMES = {body.character_id: body.position for body in BODIES}


def set_up() -> None:
    """Bodies outlive the backend, so those of an earlier run stay where they were pushed."""
    present = {body.character_id for body in find(*HOMES)}
    if missing := [body for body in BODIES if body.character_id not in present]:
        service.Spawn(game.SpawnRequest(bodies=missing), metadata=AUTH)


def handle(event: events.Event) -> None:
    match event.kind:
        case events.EVENT_KIND_ENTERED_TRIGGER if event.object_id == SEA:
            teleport(game.Destination(character_id=event.character_id, position=HOMES[event.character_id]))
        # It has rolled off the edge of the world, and expired.
        case events.EVENT_KIND_LEFT if event.reason != "removed":
            set_up()
