"""Each language's example against a real cluster."""

import os
import random
import re

import pytest

from dev_cluster import FIRST_BOT, ROOT
from programs import BUILT, CSHARP, VALGRIND, assert_it_played, godot, run

C = [BUILT / "c-play"]


@pytest.mark.parametrize("program", [C, VALGRIND + C, [*CSHARP, "play"]], ids=["c", "valgrind", "csharp"])
def test_an_example_joins_runs_jumps_crosses_a_border_and_sees_bots(program, ticket, cache):
    output = run(*program, ticket)
    assert_it_played(output)
    assert_it_fetched(output, cache)
    assert re.search(r"^has \d+ of [1-9]\d* bytes$", output, re.MULTILINE), output


@pytest.mark.parametrize(
    "program", [[BUILT / "c-socketless"], ["dotnet", BUILT / "Checks.dll", "socketless"]], ids=["c", "csharp"]
)
def test_a_socketless_client_plays_through_the_games_socket_and_writes_no_file(program, ticket, cache):
    found = re.search(r"^the server has it at x = (.+), after 0 corrections$", run(*program, ticket), re.MULTILINE)
    assert float(found[1]) < -5
    assert not cache.exists()


def assert_it_fetched(output, cache):
    # The built-in level's size is rounded up to its cells.
    assert 512 <= int(re.search(r"^level is (\d+) m wide$", output, re.MULTILINE)[1]) <= 522
    # The geometry and the settings.
    assert len(list(cache.iterdir())) == 2


def test_the_godot_demo_does_too_and_sprints_and_crouches(dev, cache):
    output = run(*godot("drive_demo.gd"), THRONG_CONSOLE=dev.console)
    assert_it_played(output)
    assert_it_fetched(output, cache)
    # The walking speed of 6 m/s, times the ability's 1.6.
    assert "top speed 9.6" in output and "crouched true" in output and "3 platforms" in output
    assert "ERROR" not in output, output


def test_the_rust_example_of_the_manual_plays(ticket):
    output = run(BUILT / "first_frame", cwd=ticket.parent)
    assert "Joined" in output and "HandedOff" in output and "corrections: 0" in output
    assert any(int(id) >= FIRST_BOT for id in re.findall(r"character (\d+) is at", output))
    assert (ROOT / "crates/client/examples/first_frame.rs").read_text() in (ROOT / "docs/clients.md").read_text()


@pytest.mark.parametrize("program", [C, [*CSHARP, "play"]], ids=["c", "csharp"])
@pytest.mark.parametrize(
    ("fault", "error"),
    [
        ("corrupt", "error 4: the ticket is corrupt"),
        ("expired", "error 20: the ticket has expired"),
    ],
)
def test_a_bad_ticket_gives_a_code_and_a_message(program, fault, error, level, ticket):
    spoil(fault, level, ticket)
    assert error in run(*program, ticket, status=1)


@pytest.mark.parametrize(("fault", "outcome"), [("expired", "disconnected: ticket_expired"), ("mismatched", "joined")])
def test_godot_refuses_bad_arguments_and_signals_how_joining_ends(fault, outcome, level, ticket):
    spoil(fault, level, ticket)
    output = run(*godot("misuse.gd"), "--", level, ticket)
    assert output.splitlines()[-7:] == [
        "File corrupt: this is not a baked Throng level",
        "Invalid parameter: the level is null, or has not been loaded",
        "Invalid parameter: the level is null, or has not been loaded",
        "Invalid data: a ticket has 2048 bytes, not 0",
        "Invalid data: a ticket has 2048 bytes, not 0",
        "Unconfigured: the character is not in the world",
        outcome,
    ]


def spoil(fault, level, ticket):
    good = ticket.read_bytes()
    if fault == "corrupt":
        ticket.write_bytes(good[::-1])
    elif fault == "expired":
        # The expiry follows the protocol's 21 bytes and the time of issue. Gateways check it before the seal.
        ticket.write_bytes(good[:29] + (1_700_000_000).to_bytes(8, "little") + good[37:])
    else:
        (model := level.with_name("floor.obj")).write_text("v -9 0 -9\nv 9 0 -9\nv 0 0 9\nf 1 3 2\n")
        run(os.environ["THRONG"], "level", "bake", model, "--output", level)


def test_a_recording_gives_one_state_hash_through_rust_c_and_csharp(level, tmp_path):
    def hashes(frames):
        (recording := tmp_path / "recording").write_text("".join(" ".join(map(str, frame)) + "\n" for frame in frames))
        programs = [BUILT / "replay"], [BUILT / "c-replay"], [*CSHARP, "replay"]
        return {run(*program, level, recording).split()[0] for program in programs}

    dice, frames = random.Random(1), []
    for _ in range(100):
        stick, flags = [dice.uniform(-1, 1) for _ in range(5)], dice.choice([0, 0, 1, 2, 4, 5])
        frames += [[dice.randrange(4_000, 40_000), *stick, flags] for _ in range(50)]
    first = hashes(frames)
    frames[-9][1] += 0.01
    second = hashes(frames)
    assert len(first) == len(second) == 1 and first != second
