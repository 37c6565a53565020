"""Bodies, passengers and the game's platforms, on a made-up API and on a real cluster."""

import json
import subprocess
import time
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest
from playwright.sync_api import expect

from console_page import fact, find, pixels, wait_until
from dev_cluster import PATIENCE_S, dev_cluster
from test_mocked import MARKUP, lone_character

NOTE_LABELS = """
  window.labels = new Set();
  const fillText = CanvasRenderingContext2D.prototype.fillText;
  CanvasRenderingContext2D.prototype.fillText = function (text, ...place) {
    labels.add(text);
    fillText.call(this, text, ...place);
  };
"""
WORLD_FILE = """
version = 1
spawn_points = [[0, 1, 0]]
models = [{ file = "slab.obj", scale = 50 }]
decks = [{ name = "raft", model = { file = "slab.obj" } }]
"""
SLAB = "v -2 0 -3\nv -2 0 3\nv 2 0 3\nv 2 0 -3\nf 1 2 3 4\n"


def covered(page, *places_m):
    return [alpha > 0 for *_, alpha in pixels(page, "map", *places_m)]


def wait_for_label(page, text):
    wait_until(page, lambda: page.evaluate("text => labels.has(text)", text))


def call(dev, method, **request):
    command = ["grpcurl", "-plaintext", "-d", json.dumps(request), dev.api, f"throng.v1.GameService/{method}"]
    subprocess.run(command, check=True, capture_output=True)


def solids(dev, query):
    with urlopen(f"{dev.console}/api/solids?{query}") as response:
        return json.load(response)


@pytest.fixture
def dev(tmp_path):
    (tmp_path / "slab.obj").write_text(SLAB)
    (tmp_path / "world.toml").write_text(WORLD_FILE)
    with dev_cluster("--level", tmp_path / "world.toml", THRONG_MOVEMENT_CONTACT="push") as dev:
        yield dev


def test_a_body_is_drawn_in_its_turned_shape(page, origin):
    api = lone_character(page)
    api.solids["bodies"] = [{"id": "1", "edges_cm": [[400, 400], [0, 0], [-70, 70]]}]
    page.goto(origin)
    places_m = [(1.5, 1.5), (-1.5, -1.5), (1.5, -1.5), (2.7, 2.7)]
    expect(page.locator("#body-key")).to_have_text("Body")
    wait_until(page, lambda: covered(page, *places_m) == [True, True, False, False])
    # A character's dot is opaque.
    assert pixels(page, "map", (0, 0))[0][3] < 255

    api.solids |= {"bodies": [{"id": "1", "radius_m": 3}], "has_more_bodies": True}
    wait_until(page, lambda: covered(page, *places_m) == [True, True, True, False])
    expect(page.locator("#body-key")).to_have_text("Body; zoom in to see all")


def test_a_ship_is_drawn_as_its_deck_and_turned(page, origin):
    api = lone_character(page)
    ship = {"id": 5, "centre": [12, 0, 0], "size": [8, 1, 16], "yaw_deg": 90, "deck": "wedge", "helm": None}
    api.solids["platforms"] = [ship]
    page.add_init_script(NOTE_LABELS)
    page.goto(origin)
    expect(page.locator("#platform-key")).to_be_visible()
    # Its point is towards +X.
    wait_until(page, lambda: covered(page, (5, -3), (18, 0), (18, -3), (12, -6)) == [True, True, False, False])

    ship |= {"deck": MARKUP, "helm": {"speed_m_s": 4, "turn_deg_s": -2.5}}
    wait_for_label(page, f"Platform 5 · {MARKUP} · 4 m/s, -2.5°/s")
    expect(page.locator("b, img[onerror]")).to_have_count(0)
    api.solids["platforms"] = []
    wait_until(page, lambda: covered(page, (5, -3)) == [False])
    expect(page.locator("#platform-key")).to_be_hidden()


def test_a_real_body_passenger_and_ship_are_described(page, dev):
    crate = {"character_id": 3, "position": {"x": 5, "y": 1}, "box_size": {"x": 1, "y": 0.5, "z": 2}}
    ball = {"character_id": 4, "position": {"x": -5, "y": 1}, "sphere_radius_m": 0.25}
    call(dev, "Spawn", npcs=[{"character_id": 1}, {"character_id": 2}], bodies=[crate, ball])
    call(dev, "Seat", seatings=[{"character_id": 2, "carrier_id": 1}])
    call(dev, "SetObject", objects=[{"object_id": 9, "platform": {"block": {"centre": {"y": 9}}, "deck": "raft"}}])
    call(dev, "SetObject", objects=[{"object_id": 9, "helm": {"speed_m_s": 1, "turn_deg_s": 20}}])
    page.add_init_script(NOTE_LABELS)
    page.goto(dev.console)
    wait_for_label(page, "Platform 9 · raft · 1 m/s, 20°/s")
    expect(page.locator("#body-key")).to_be_visible()
    expected = {
        2: {"Carrier": "1", "Contact": "push"},
        3: {"Shape": "box", "Size": "1 × 0.5 × 2 m"},
        4: {"Shape": "sphere", "Radius": "25 cm"},
    }
    for character, facts in expected.items():
        find(page, character)
        for name, value in facts.items():
            expect(fact(page, name)).to_have_text(value)
    expect(page.locator("#character-kind")).to_have_text("Body")
    expect(fact(page, "Contact")).to_have_count(0)


def test_an_answer_holds_only_the_platforms_nearest_to_the_middle(dev):
    def raft(x_m):
        return {"object_id": x_m, "platform": {"block": {"centre": {"x": x_m}}, "deck": "raft"}}

    call(dev, "SetObject", objects=[raft(x_m) for x_m in range(1, 251)], lead_s=0.05)
    deadline_s = time.monotonic() + PATIENCE_S
    while not (found := solids(dev, "x=-300&z=-300&side_m=600"))["platforms"]:
        assert time.monotonic() < deadline_s
    assert [platform["id"] for platform in found["platforms"]] == [*range(1, 201)]
    assert found["has_more_platforms"]
    assert found["bodies"] == []
    assert solids(dev, "x=1e9&z=0&side_m=8")["platforms"] == []
    with pytest.raises(HTTPError, match="400"):
        solids(dev, "x=NaN&z=0&side_m=8")
