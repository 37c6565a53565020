"""A pack that guards its den. Throng makes it wander, notice, chase and go home; this file only adds the rules."""

import combat
from api import spawn_missing, steer, tell, update
from throng.v1 import events_pb2 as events
from throng.v1 import game_pb2 as game
from throng.v1.types_pb2 import Vector3

PACK = (1000, 1001, 1002)
DEN = Vector3(x=9, z=12)
FULL_HEALTH = "100"


def set_up() -> None:
    attributes = {"name": "Wolf", "health": FULL_HEALTH}
    spawn_missing(*(game.Npc(character_id=wolf, position=DEN, profile="wolf", attributes=attributes) for wolf in PACK))
    steer(*(guard_den(wolf) for wolf in PACK))


def guard_den(wolf: int) -> game.Steering:
    """This lasts through any number of chases, and while no backend is running."""
    return game.Steering(
        character_id=wolf,
        wander=game.Wander(centre=DEN, radius_m=3, speed_m_s=1.5),
        sense_radius_m=14,
        chases_noticed=True,
        leash_m=20,
        arrival_radius_m=2,
    )


def handle(event: events.Event) -> None:
    prey = event.target_id
    match event.kind:
        case events.EVENT_KIND_NOTICED:
            tell(prey, "A wolf has seen you")
        # With no target, it has only come home.
        case events.EVENT_KIND_ARRIVED if prey:
            combat.bite(prey, event.position)
        case events.EVENT_KIND_BLOCKED if prey:
            tell(prey, "A wolf cannot get at you, and waits")
        case events.EVENT_KIND_LEASHED:
            # Or players would wear it down from the end of its leash.
            update(game.Change(character_id=event.character_id, attributes={"health": FULL_HEALTH}))
            tell(prey, "A wolf gives up")
