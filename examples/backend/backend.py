"""A small game on Throng. This file starts it, and says what each event leads to."""

import sys
from pathlib import Path

import cargo
import combat
import grpc
import guard
import healer
import horse
import monsters
import places
import players
import ship
import wolves
from api import AUTH, service, tell
from throng.v1 import events_pb2 as events
from throng.v1 import game_pb2 as game

NAMES = dict(enumerate(sys.argv[1:], start=1))
IDS = {name: player_id for player_id, name in NAMES.items()}
ON_VISITORS_CHANGED = {places.PORCH: places.swing_door, places.NEST: monsters.guard_nest}


def set_up() -> None:
    parts = service.GetWorld(game.GetWorldRequest(), metadata=AUTH)
    Path("world.level").write_bytes(b"".join(part.chunk for part in parts))
    places.set_up(NAMES)
    wolves.set_up()
    healer.set_up()
    monsters.set_up()
    guard.set_up()
    cargo.set_up()
    horse.set_up()
    # Players may have come or gone while no backend was watching.
    for react in ON_VISITORS_CHANGED.values():
        react()
    for player_id, name in NAMES.items():
        players.admit(player_id, name)
    players.admit_game_master()


def act(player_id: int, action: events.Action) -> None:
    if action.payload.startswith(b"["):
        combat.shoot(player_id, action)
        return
    match action.payload.decode().split(maxsplit=1):
        case ["mount"]:
            players.mount(player_id)
        case ["dismount"]:
            players.dismount(player_id)
        case ["join", name] if name in IDS:
            players.join_party(player_id, IDS[name])
        case ["leave"]:
            players.leave_party(player_id)
        case ["lift", floor] if floor in places.FLOORS:
            places.send_lift(floor)
        case ["healer"]:
            healer.call(player_id)
        case _:
            act_in_harbour(player_id, action)


def act_in_harbour(player_id: int, action: events.Action) -> None:
    match action.payload.decode().split(maxsplit=1):
        case ["guard"]:
            guard.ask(player_id)
        case ["ride"]:
            horse.ride(player_id)
        case ["helm", order] if order in ship.ORDERS:
            ship.steer(player_id, order)
        case ["ship"]:
            ship.call_home(player_id)
        case _:
            tell(player_id, "You cannot do that")


def enter(player_id: int, world: int, trigger_id: int) -> None:
    if trigger_id == places.CHEST:
        players.open_chest(player_id)
    elif trigger_id == places.PORTAL:
        places.send_to(player_id, places.LAIR if world == places.YARD else places.YARD)
    elif trigger_id in places.visitors:
        places.visitors[trigger_id].add(player_id)
        ON_VISITORS_CHANGED[trigger_id]()


def leave(player_id: int, trigger_id: int) -> None:
    if player_id in places.visitors.get(trigger_id, ()):
        places.visitors[trigger_id].remove(player_id)
        ON_VISITORS_CHANGED[trigger_id]()


def handle(event: events.Event) -> None:
    who = event.character_id
    if who in wolves.PACK:
        wolves.handle(event)
    elif who == healer.HEALER:
        healer.handle(event)
    elif who in cargo.HOMES:
        cargo.handle(event)
    if who not in NAMES:
        # A guest, such as the Godot demo's player, has got its ticket elsewhere.
        if event.kind == events.EVENT_KIND_ACTION:
            act_in_harbour(who, event.action)
        return
    match event.kind:
        case events.EVENT_KIND_JOINED:
            tell(who, f"Welcome, {NAMES[who]}")
        case events.EVENT_KIND_ACTION:
            act(who, event.action)
        case events.EVENT_KIND_ENTERED_TRIGGER:
            enter(who, event.world, event.object_id)
        case events.EVENT_KIND_EXITED_TRIGGER:
            leave(who, event.object_id)
        case events.EVENT_KIND_LEFT:
            # A player that is lost with its gateway does not exit its triggers first.
            for trigger_id in places.visitors:
                leave(who, trigger_id)
        case events.EVENT_KIND_RESPAWNED:
            places.send_to(who, places.YARD)
            players.revive(who)


def main() -> None:
    try:
        responses = service.Watch(game.WatchRequest(), metadata=AUTH)
        next(responses)  # From here on no event is missed.
        set_up()
    except grpc.RpcError as error:
        sys.exit(f"{error.details()}\nIs `throng dev --level world.toml --config game.toml` running?")
    print("The tickets are ready, and last for a minute.", flush=True)
    for response in responses:
        for event in response.events:
            try:
                handle(event)
            except (grpc.RpcError, ValueError, TypeError, OverflowError, RecursionError) as error:
                # A shot may be late, or nonsense.
                print(f"{events.EventKind.Name(event.kind)} failed: {error}", flush=True)


if __name__ == "__main__":
    main()
