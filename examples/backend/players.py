"""Tickets, classes, equipment, mounts and parties.

What changes in play is kept on the characters themselves, so a restart of the backend loses none of it.
"""

import json
import time
from dataclasses import dataclass
from pathlib import Path

from api import AUTH, LEAD_S, affect, find, service, tell, update
from throng.v1 import effects_pb2 as effects
from throng.v1 import game_pb2 as game
from throng.v1.types_pb2 import Abilities, Vector3

GAME_MASTER = 999
FULL_HEALTH = "100"


@dataclass(frozen=True)
class PlayerClass:
    name: str
    abilities: list[str]
    equipment: dict[str, str]


CLASSES = [
    PlayerClass("scout", ["sprint"], {"head": "Hood of the marsh", "body": "Oiled leather coat", "hand": "Yew bow"}),
    PlayerClass("knight", ["charge"], {"head": "Dented great helm", "body": "Riveted mail", "hand": "Crossbow"}),
]


def class_of(player_id: int) -> PlayerClass:
    return CLASSES[(player_id - 1) % len(CLASSES)]


def write_ticket(name: str, request: game.IssueTicketRequest) -> None:
    """A real backend would hand the ticket to its player's client, after a login."""
    Path(f"{name}.ticket").write_bytes(service.IssueTicket(request, metadata=AUTH).ticket)


def admit(player_id: int, name: str) -> None:
    player_class = class_of(player_id)
    request = game.IssueTicketRequest(
        character_id=player_id,
        position=Vector3(x=2 * player_id, y=2),
        relocate=True,
        abilities=Abilities(names=player_class.abilities),
        attributes={
            "name": name,
            "class": player_class.name,
            "health": FULL_HEALTH,
            "equipment": json.dumps(player_class.equipment),
        },
    )
    write_ticket(name, request)


def admit_game_master() -> None:
    request = game.IssueTicketRequest(character_id=GAME_MASTER, position=Vector3(y=3), relocate=True, is_spectator=True)
    write_ticket("game-master", request)


def equip(player_id: int, *, has_boots: bool) -> None:
    player_class = class_of(player_id)
    equipment = dict(player_class.equipment)
    # The list replaces the old one, so it must name the class's abilities again.
    abilities = Abilities(names=player_class.abilities)
    if has_boots:
        equipment["feet"] = "Seven-league boots"
        abilities.names.append("stride")
    attributes = {"equipment": json.dumps(equipment)}
    update(game.Change(character_id=player_id, abilities=abilities, attributes=attributes, lead_s=LEAD_S))


def open_chest(player_id: int) -> None:
    equip(player_id, has_boots=True)
    tell(player_id, "You find the seven-league boots")


def mount(player_id: int) -> None:
    update(game.Change(character_id=player_id, profile="gryphon", attributes={"mount": "gryphon"}, lead_s=LEAD_S))
    affect(effects.Effect(character_id=player_id, mode="flying", lead_s=LEAD_S))


def dismount(player_id: int) -> None:
    update(game.Change(character_id=player_id, profile="", attributes={"mount": ""}, lead_s=LEAD_S))
    affect(effects.Effect(character_id=player_id, mode="walking", lead_s=LEAD_S))


def join_party(player_id: int, leader_id: int) -> None:
    """A real game would ask the leader first."""
    for leader in find(leader_id):
        # Not the leader's id, or one who had left would find its old party again.
        party = leader.party or time.time_ns()
        update(*(game.Change(character_id=member, party=party) for member in {player_id, leader_id}))
        tell(player_id, f"You join {leader.attributes['name']}")


def leave_party(player_id: int) -> None:
    update(game.Change(character_id=player_id, party=0))


def revive(player_id: int) -> None:
    """Throng has put the player at a spawn point. What a fall costs is for the game to say."""
    dismount(player_id)
    equip(player_id, has_boots=False)
    update(game.Change(character_id=player_id, attributes={"health": FULL_HEALTH}))
    tell(player_id, "You wake in the yard, barefoot")
