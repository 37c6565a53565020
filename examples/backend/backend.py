"""A small game on Throng: named players, a wolf that hunts them, a door that opens for them, and shots."""

import json
import os
import sys
from pathlib import Path

import grpc
from throng.v1 import effects_pb2 as effects
from throng.v1 import events_pb2 as events
from throng.v1 import game_pb2 as game
from throng.v1.game_pb2_grpc import GameServiceStub
from throng.v1.types_pb2 import Block, Vector3

WOLF, DOOR, PORCH = 1000, 1, 2
PLAYERS = dict(enumerate(sys.argv[1:], start=1))
AUTH = (("authorization", f"Bearer {os.environ.get('THRONG_API_TOKEN', '')}"),)
api = GameServiceStub(grpc.insecure_channel(os.environ.get("THRONG_API", "127.0.0.1:7700")))
health = dict.fromkeys([WOLF, *PLAYERS], 100)
on_porch: set[int] = set()


def set_up() -> None:
    parts = api.GetWorld(game.GetWorldRequest(), metadata=AUTH)
    Path("world.level").write_bytes(b"".join(part.chunk for part in parts))
    door = game.Door(block=Block(centre=Vector3(x=8, y=2, z=-2), size=Vector3(x=3, y=5, z=0.3)))
    porch = Block(centre=Vector3(x=8, y=2, z=-2), size=Vector3(x=6, y=8, z=8))
    objects = [game.Object(object_id=DOOR, door=door), game.Object(object_id=PORCH, trigger=porch)]
    api.SetObject(game.SetObjectRequest(objects=objects), metadata=AUTH)
    api.Remove(game.RemoveRequest(character_ids=[WOLF], skip_missing=True), metadata=AUTH)
    wolf = game.Npc(character_id=WOLF, position=Vector3(y=2, z=8), attributes={"name": "Wolf"})
    api.Spawn(game.SpawnRequest(npcs=[wolf]), metadata=AUTH)
    # A real backend would hand each ticket to its player's client, after a login.
    for player, name in PLAYERS.items():
        start = Vector3(x=2 * player, y=2)
        request = game.IssueTicketRequest(character_id=player, position=start, relocate=True, attributes={"name": name})
        Path(f"{name}.ticket").write_bytes(api.IssueTicket(request, metadata=AUTH).ticket)


def tell(player: int, text: str) -> None:
    print(f"to {PLAYERS[player]}: {text}", flush=True)
    message = game.Message(payload=text.encode(), character_ids=[player])
    api.Send(game.SendRequest(messages=[message], skip_missing=True, without_waiting=True), metadata=AUTH)


def hunt(player: int) -> None:
    steering = game.Steering(character_id=WOLF, chase_character_id=player, arrival_radius_m=2)
    api.Steer(game.SteerRequest(steerings=[steering]), metadata=AUTH)


def bite(player: int, wolf: Vector3) -> None:
    request = game.QueryRequest(ids=game.CharacterIds(character_ids=[player]), skip_missing=True)
    for prey in api.Query(request, metadata=AUTH).characters:
        away = Vector3(x=3 * (prey.position.x - wolf.x), y=4, z=3 * (prey.position.z - wolf.z))
        # The lead lets the client hear of it in time to predict it.
        effect = effects.Effect(character_id=player, lead_s=0.2, launch=effects.Launch(velocity=away))
        api.ApplyEffect(game.ApplyEffectRequest(effects=[effect], skip_missing=True), metadata=AUTH)
        tell(player, "The wolf bites you")


def shoot(player: int, shot: events.Action) -> None:
    """The payload is [eye, aim]. A real game would also check the eye against a Query."""
    eye, aim = (Vector3(x=x, y=y, z=z) for x, y, z in json.loads(shot.payload))
    rewind = game.Rewind(character_id=player, view_time_us=shot.view_time_us)
    # With no `world`, a rewound cast is made in the shooter's.
    ray = game.Sweep(to=aim, **{"from": eye})  # type: ignore[arg-type]  # `from` is a keyword
    target = api.Cast(game.CastRequest(sweeps=[ray], rewind=rewind), metadata=AUTH).hits[0].character_id
    if target not in health:
        return tell(player, "You miss")
    health[target] = max(0, health[target] - 10)
    change = game.Change(character_id=target, attributes={"health": str(health[target])})
    api.Update(game.UpdateRequest(changes=[change], skip_missing=True), metadata=AUTH)
    tell(player, f"You hit {PLAYERS.get(target, 'the wolf')}")


def handle(event: events.Event) -> None:
    who = event.character_id
    if event.kind == events.EVENT_KIND_ARRIVED and who == WOLF:
        bite(event.target_id, event.position)
    elif who not in PLAYERS:
        return
    elif event.kind == events.EVENT_KIND_JOINED:
        tell(who, f"Welcome, {PLAYERS[who]}")
        hunt(who)
    elif event.kind == events.EVENT_KIND_ACTION:
        shoot(who, event.action)
    elif event.object_id == PORCH or event.kind == events.EVENT_KIND_LEFT:
        (on_porch.add if event.kind == events.EVENT_KIND_ENTERED_TRIGGER else on_porch.discard)(who)
        door = game.Object(object_id=DOOR, is_open=bool(on_porch))
        api.SetObject(game.SetObjectRequest(objects=[door]), metadata=AUTH)


responses = api.Watch(game.WatchRequest(), metadata=AUTH)
next(responses)  # From here on no event is missed.
set_up()
print("The tickets are ready, and last for a minute.", flush=True)
for event in (event for response in responses for event in response.events):
    try:
        handle(event)
    except (grpc.RpcError, ValueError, TypeError) as error:  # A shot may be late, or nonsense.
        print(f"{events.EventKind.Name(event.kind)} failed: {error}", flush=True)
