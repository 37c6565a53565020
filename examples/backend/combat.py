"""Bites and shots, and the health that they take."""

import json
import math

from api import AUTH, LEAD_S, affect, find, service, tell, update
from throng.v1 import effects_pb2 as effects
from throng.v1 import events_pb2 as events
from throng.v1 import game_pb2 as game
from throng.v1.types_pb2 import Character, Vector3

BITE_DAMAGE = 5
SHOT_DAMAGE = 10
KNOCK_BACK_M_S = 6


def wound(victim: Character, damage: int) -> None:
    # A guest has no health.
    if "health" not in victim.attributes:
        return
    health = max(0, int(victim.attributes["health"]) - damage)
    update(game.Change(character_id=victim.character_id, attributes={"health": str(health)}))


def bite(player_id: int, wolf: Vector3) -> None:
    for prey in find(player_id):
        # Only the direction counts, since the prey may have been teleported since the bite.
        yaw_rad = math.atan2(prey.position.x - wolf.x, prey.position.z - wolf.z)
        away = Vector3(x=KNOCK_BACK_M_S * math.sin(yaw_rad), y=4, z=KNOCK_BACK_M_S * math.cos(yaw_rad))
        affect(effects.Effect(character_id=player_id, lead_s=LEAD_S, launch=effects.Launch(velocity=away)))
        tell(player_id, "A wolf bites you")
        wound(prey, BITE_DAMAGE)


def shoot(player_id: int, shot: events.Action) -> None:
    """The payload is [eye, aim]. A real game would also check the eye against a Query."""
    eye, aim = (Vector3(x=x, y=y, z=z) for x, y, z in json.loads(shot.payload))
    rewind = game.Rewind(character_id=player_id, view_time_us=shot.view_time_us)
    # With no `world`, a rewound cast is made in the shooter's.
    ray = game.Sweep(to=aim, **{"from": eye})  # type: ignore[arg-type]  # `from` is a keyword
    hit = service.Cast(game.CastRequest(sweeps=[ray], rewind=rewind), metadata=AUTH).hits[0]
    found = find(hit.character_id) if hit.kind == game.Hit.KIND_CHARACTER else []
    # A character that this game did not make, such as a bot, has no health.
    if not found or "health" not in found[0].attributes:
        tell(player_id, "You miss")
        return
    victim = found[0]
    wound(victim, SHOT_DAMAGE)
    name = victim.attributes["name"]
    tell(player_id, f"You hit the {name.lower()}" if victim.is_npc else f"You hit {name}")
