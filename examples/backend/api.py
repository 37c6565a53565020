"""The connection to Throng, and the calls that the whole game makes."""

import math
import os

import grpc
from throng.v1 import effects_pb2 as effects
from throng.v1 import game_pb2 as game
from throng.v1.game_pb2_grpc import GameServiceStub
from throng.v1.types_pb2 import Character

# A client that hears of a change this long before it happens predicts it, and is not corrected.
LEAD_S = 0.2
AUTH = (("authorization", f"Bearer {os.environ.get('THRONG_API_TOKEN', '')}"),)

service = GameServiceStub(grpc.insecure_channel(os.environ.get("THRONG_API", "127.0.0.1:7700")))

# Each call skips missing characters, since a player may log out at any moment.


def find(*character_ids: int) -> list[Character]:
    request = game.QueryRequest(ids=game.CharacterIds(character_ids=character_ids), skip_missing=True)
    return list(service.Query(request, metadata=AUTH).characters)


def is_near(one: Character, other: Character, distance_m: float) -> bool:
    here, there = ((it.position.x, it.position.y, it.position.z) for it in (one, other))
    return one.world == other.world and math.dist(here, there) <= distance_m


def update(*changes: game.Change) -> None:
    service.Update(game.UpdateRequest(changes=changes, skip_missing=True), metadata=AUTH)


def affect(effect: effects.Effect) -> None:
    service.ApplyEffect(game.ApplyEffectRequest(effects=[effect], skip_missing=True), metadata=AUTH)


def spawn_missing(*npcs: game.Npc) -> None:
    """NPCs outlive the backend, so those of an earlier run keep their wounds."""
    present = {npc.character_id for npc in find(*(npc.character_id for npc in npcs))}
    if missing := [npc for npc in npcs if npc.character_id not in present]:
        service.Spawn(game.SpawnRequest(npcs=missing), metadata=AUTH)


def steer(*steerings: game.Steering) -> None:
    service.Steer(game.SteerRequest(steerings=steerings, skip_missing=True), metadata=AUTH)


def teleport(destination: game.Destination) -> None:
    service.Teleport(game.TeleportRequest(destinations=[destination], skip_missing=True), metadata=AUTH)


def tell(player_id: int, text: str) -> None:
    print(f"to {player_id}: {text}", flush=True)
    message = game.Message(payload=text.encode(), character_ids=[player_id])
    service.Send(game.SendRequest(messages=[message], skip_missing=True, without_waiting=True), metadata=AUTH)
