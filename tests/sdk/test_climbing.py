"""Each language climbs a ladder, and reads what the game has set on itself and on a far member of its party."""

import itertools
from pathlib import Path
from urllib.request import urlopen

import pytest

from dev_cluster import dev_cluster, running
from programs import BUILT, godot, issue_ticket, run

WORLD = """version = 1
models = [{ file = "floor.obj" }]
ladders = [{ min = [1, 0, -450], max = [2, 900, 450], yaw_deg = 90 }]
"""
FLOOR = "v -9 0 -500\nv -9 0 500\nv 9 0 500\nv 9 0 -500\nf 1 2 3 4\n"
# A gRPC frame with an UpdateRequest that gives character 1 animation 7.
ANIMATE = bytes([0, 0, 0, 0, 6, 0x0A, 4, 0x08, 1, 0x48, 7])
CHARACTERS = itertools.count(2)


@pytest.fixture(scope="module")
def tower(tmp_path_factory):
    """A cluster in which character 1 climbs, 800 m from where the others will."""
    folder = tmp_path_factory.mktemp("tower")
    (folder / "tower.toml").write_text(WORLD)
    (folder / "floor.obj").write_text(FLOOR)
    (folder / "animate").write_bytes(ANIMATE)
    with dev_cluster("--config", Path(__file__).with_name("cluster.toml"), "--level", folder / "tower.toml") as dev:
        dev.level = folder / "tower.level"
        dev.level.write_bytes(urlopen(f"{dev.console}/v1/worlds/0/level").read())
        ticket = issue_ticket(dev, folder, character_id=1, party=5, yaw_deg=90, position={"x": 0, "y": 0.1, "z": 400})
        with running(BUILT / "c-climb", dev.level, ticket) as says:
            says("turned")
            call = ["-H", "content-type: application/grpc", "--data-binary", f"@{folder / 'animate'}"]
            url = f"http://{dev.api}/throng.v1.GameService/Update"
            assert "grpc-status: 0" in run("curl", "-si", "--noproxy", "*", "--http2-prior-knowledge", *call, url)
            yield dev


@pytest.mark.parametrize(
    ("program", "abilities", "flags"),
    [
        ([BUILT / "c-climb"], [], 0),
        (["dotnet", BUILT / "Checks.dll", "climb"], ["sprint"], 4),
        ([*godot("climb.gd"), "--"], ["sprint"], 4),
    ],
    ids=["c", "csharp", "godot"],
)
def test_a_client_is_turned_climbs_and_sees_aim_and_animation(program, abilities, flags, tower, tmp_path):
    wish = {"party": 5, "yaw_deg": 180, "abilities": {"names": abilities}, "position": {"x": 0, "y": 0.1, "z": -400}}
    ticket = issue_ticket(tower, tmp_path, character_id=next(CHARACTERS), **wish)
    assert run(*program, tower.level, ticket).splitlines()[-4:] == [
        "1 ladder, 900 m high",
        "turned to 3.14",
        "sees animation 7, pitch 0.5",
        f"climbing 1, granted {flags}, corrections 0",
    ]
