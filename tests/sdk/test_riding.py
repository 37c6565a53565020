"""Each language tells bodies from characters, sees who carries whom, and finds a platform's deck."""

import math
import re
from pathlib import Path
from urllib.request import urlopen

import pytest

from dev_cluster import dev_cluster, running
from programs import BUILT, call, godot, issue_ticket, run

WORLD = """version = 1
spawn_points = [[0, 0.1, 0]]
models = [{ file = "floor.obj" }]
decks = [{ name = "raft", model = { file = "floor.obj" } }, { name = "skiff", model = { file = "skiff.obj" } }]
"""
FLOOR = "v -30 0 -30\nv -30 0 30\nv 30 0 30\nv 30 0 -30\nf 1 2 3 4\n"
SKIFF = "v -1 0 -2\nv 0 1 6\nv 3 0 -2\nf 1 2 3\n"
PLAYER, CARRIER, PASSENGER, BOX, BALL = 1, 2, 3, 4, 5
# 60 degrees about (2, 3, 6) / 7, so that no two components are alike.
TILT = [*(axis / 7 * math.sin(math.pi / 6) for axis in (2, 3, 6)), math.cos(math.pi / 6)]
# A walker hovers 2 cm over the floor.
FLOOR_M = 0.02


def vector(*components):
    return dict(zip("xyzw", components, strict=False))


def numbers_by_name(output):
    lines = re.findall(r"^(\w+ \d+):(.*)$", output, re.MULTILINE)
    return {name: [float(number) for number in re.findall(r"-?[\d.]+", rest)] for name, rest in lines}


def near(*numbers):
    """Places are sent in centimetres."""
    return pytest.approx(numbers, abs=0.015)


@pytest.fixture
def harbour(tmp_path):
    """A cluster in which nothing moves: the bodies are weightless, and the platforms have no route."""
    for name, text in {"world.toml": WORLD, "floor.obj": FLOOR, "skiff.obj": SKIFF}.items():
        (tmp_path / name).write_text(text)
    with dev_cluster("--config", Path(__file__).with_name("cluster.toml"), "--level", tmp_path / "world.toml") as dev:
        dev.level = tmp_path / "world.level"
        dev.level.write_bytes(urlopen(f"{dev.console}/v1/worlds/0/level").read())
        lift = {"block": {"centre": vector(20, 5, 0), "size": vector(1, 1, 1)}}
        skiff = {"block": {"centre": vector(20, 5, 20), "yaw_deg": 90}, "deck": "skiff"}
        call(dev, "SetObject", objects=[{"object_id": 1, "platform": lift}, {"object_id": 2, "platform": skiff}])
        box = {"character_id": BOX, "position": vector(5, 6, 7), "box_size": vector(1, 2, 3)}
        ball = {"character_id": BALL, "position": vector(15, 4, 3), "sphere_radius_m": 0.25}
        bodies = [body | {"gravity_scale": 0} for body in (box | {"orientation": vector(*TILT)}, ball)]
        npcs = [
            {"character_id": npc, "position": vector(10, FLOOR_M, 10), "yaw_deg": 90} for npc in (CARRIER, PASSENGER)
        ]
        call(dev, "Spawn", npcs=npcs, bodies=bodies)
        call(dev, "Seat", seatings=[{"character_id": PASSENGER, "carrier_id": CARRIER, "offset": vector(0, 1, -2)}])
        yield dev


@pytest.mark.parametrize(
    "program",
    [[BUILT / "c-ride"], ["dotnet", BUILT / "Checks.dll", "ride"], [*godot("ride.gd"), "--"]],
    ids=["c", "csharp", "godot"],
)
def test_a_passenger_sees_bodies_another_passenger_and_a_deck(program, harbour, tmp_path):
    ticket = issue_ticket(harbour, tmp_path, character_id=PLAYER, position=vector(10, 0.1, 12))
    with running(*program, harbour.level, ticket) as says:
        says("^joined$")
        call(harbour, "Seat", seatings=[{"character_id": PLAYER, "carrier_id": CARRIER, "offset": vector(0, 3, 1)}])
        output = says("^done$").string
    # The carrier faces +X, so that is where a seat's +Z points.
    assert numbers_by_name(output) == {
        f"character {PLAYER}": near(CARRIER, 10 + 1, FLOOR_M + 3, 10),
        f"character {CARRIER}": near(0, 10, FLOOR_M, 10),
        f"character {PASSENGER}": near(CARRIER, 10 - 2, FLOOR_M + 1, 10),
        f"box {BOX}": near(5, 6, 7, 1, 2, 3, *TILT),
        f"sphere {BALL}": near(15, 4, 3, 0.5, 0.5, 0.5, 0, 0, 0, 1),
        "object 1": [],
        # The second of two decks, with three corners, and their sum.
        "skiff 2": near(1, 2, 3, -1 + 3, 1, -2 + 6 - 2),
    }


def test_the_godot_demo_draws_bodies_and_a_deck_in_their_places(harbour):
    output = run(*godot("draw_demo.gd"), THRONG_CONSOLE=harbour.console)
    assert "ERROR" not in output, output
    # Each is the least corner of the box around it, and then the size. The skiff's quarter turn takes +Z to +X.
    drawn = numbers_by_name(output)
    assert drawn["SphereMesh 0"] == near(14.75, 3.75, 2.75, 0.5, 0.5, 0.5)
    assert drawn["deck 0"] == near(20 - 2, 5, 20 - 3, 8, 1, 4)
    # The first row of the tilt's matrix, by Rodrigues' formula.
    sine = math.sin(math.pi / 3)
    row = (1 / 2 + 2 / 49, 3 / 49 - 6 / 7 * sine, 6 / 49 + 3 / 7 * sine)
    width_m = sum(abs(share) * side_m for share, side_m in zip(row, (1, 2, 3), strict=True))
    assert drawn["BoxMesh 0"][0::3] == near(5 - width_m / 2, width_m)
