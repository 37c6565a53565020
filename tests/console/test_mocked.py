"""The real page against a made-up API."""

import statistics

import pytest
from playwright.sync_api import expect

from console_page import drawn_character, fact, find, ground_green, pixels, wait_until
from fake_api import FakeApi

MARKUP = '<img src="/x" onerror="alert(1)"><b>bold</b>'
GREEN = (0x6E, 0xE7, 0xA8, 255)
RED = (0xFF, 0x70, 0x85, 255)

TIME_FRAMES = """
  window.frameTimes_ms = [];
  const request = requestAnimationFrame;
  window.requestAnimationFrame = (draw) => request((now_ms) => {
    const began_ms = performance.now();
    draw(now_ms);
    frameTimes_ms.push(performance.now() - began_ms);
  });
"""


def lone_character(page):
    """It stands at 0, 0, so the map is centred there."""
    api = FakeApi(page, characters=1)
    api.centres_m = [(0, 0)]
    api.circle_radius_m = 0
    return api


def test_names_with_markup_stay_text(page, origin):
    FakeApi(page, characters=1).text = MARKUP
    page.goto(origin)
    find(page, 1)
    page.get_by_role("button", name="Trace a move").click()
    expect(fact(page, "Profile")).to_have_text(MARKUP)
    for place in ("#hosts", "#corrections", "#spans", "#character-settings", "#character-attributes"):
        expect(page.locator(place)).to_contain_text(MARKUP)
    expect(page.locator("b, img[onerror]")).to_have_count(0)


def test_the_inspector_shows_what_the_game_has_set(page, origin):
    FakeApi(page, characters=1)
    page.goto(origin)
    find(page, 1)
    for name, value in {"Yaw, pitch": "90°, -30°", "Party": "12", "Seen from": "900 m", "Seen by": "team"}.items():
        expect(fact(page, name)).to_have_text(value)
    expect(fact(page, "Animation")).to_contain_text("7, since")


def test_outside_dev_there_are_no_dev_controls(page, origin):
    FakeApi(page, characters=1)
    page.goto(origin)
    expect(page.locator("#hosts li")).to_have_count(2)
    expect(page.get_by_role("button", name="Kill")).to_have_count(0)
    expect(page.locator("#pilot")).to_be_hidden()


def test_an_outage_is_shown_until_it_ends(page, origin):
    api = FakeApi(page, characters=1)
    page.goto(origin)
    expect(page.locator("#connection")).to_have_text("Live")
    api.is_reachable = False
    expect(page.get_by_text("Cannot reach the cluster")).to_be_visible()
    api.is_reachable = True
    expect(page.locator("#notice")).to_be_hidden()


def test_the_map_zooms_and_pans(page, origin):
    FakeApi(page, characters=1)
    page.goto(origin)
    drawn_character(page)
    scale = page.locator("#scale-text").inner_text()
    page.mouse.move(800, 400)
    page.mouse.wheel(0, 1500)
    expect(page.locator("#scale-text")).not_to_have_text(scale)
    find(page, 1)
    expect(page.locator("#follow")).to_have_attribute("aria-pressed", "true")
    page.locator("#map").drag_to(page.locator("#map"), target_position={"x": 100, "y": 100})
    expect(page.locator("#follow")).to_have_attribute("aria-pressed", "false")


def test_the_navmesh_is_drawn_once_and_follows_changes(page, origin):
    api = lone_character(page)
    api.tile_costs = {(-1, 0): 4, (0, -1): None}
    page.goto(origin)
    # Four squares repeat the tile at 0, 0, and only one has the tile at -1, -1.
    places_m = [(10, 10), (-10, -10), (-10, 10), (10, -10)]
    drawn_character(page)
    wait_until(page, lambda: {alpha for *_, alpha in pixels(page, "ground", *places_m)} == {255})
    bare = pixels(page, "ground", *places_m)
    assert api.navmesh_queries == []

    page.get_by_role("button", name="Navmesh").click()
    expect(page.locator("#navmesh-status")).to_have_text("Navmesh, default profile")
    asked = {(query["x"], query["z"], query["side_m"], query.get("profile")) for query in api.navmesh_queries}
    assert asked == {(x, z, "128", None) for x in ("-128", "0") for z in ("-128", "0")}
    repeated, single, costly, hole = pixels(page, "ground", *places_m)
    assert single[1] > bare[1][1] + 15
    assert repeated[1] - bare[0][1] == pytest.approx(single[1] - bare[1][1], abs=3)
    assert costly[0] > single[0] + 15
    assert hole == bare[3]

    api.tile_costs = {}
    wait_until(page, lambda: pixels(page, "ground", (10, -10)) == [single])
    page.get_by_role("button", name="Navmesh").click()
    wait_until(page, lambda: pixels(page, "ground", *places_m) == bare)
    expect(page.locator("#navmesh-status")).to_be_hidden()


def test_the_navmesh_is_not_fetched_from_far_out(page, origin):
    api = FakeApi(page, characters=50)
    page.goto(origin)
    page.get_by_role("button", name="Navmesh").click()
    expect(page.locator("#navmesh-status")).to_have_text("Zoom in to see the navmesh")
    assert api.navmesh_queries == []
    for _ in range(4):
        page.get_by_role("button", name="Zoom in").click()
    expect(page.locator("#navmesh-status")).to_have_text("Navmesh, default profile")


def test_the_navmesh_is_fetched_two_squares_at_a_time(page, origin):
    lone_character(page)
    unanswered = []
    page.route("**/api/navmesh?*", lambda route: unanswered.append(route))
    page.goto(origin)
    page.get_by_role("button", name="Navmesh").click()
    expect(page.locator("#navmesh-status")).to_have_text("Loading the navmesh…")
    for _ in range(2):
        page.wait_for_event("requestfinished", lambda request: "/cluster" in request.url)
    assert len(unanswered) == 2
    for route in unanswered[:2]:
        route.fulfill(json={"polygons": []})
    wait_until(page, lambda: len(unanswered) == 4)
    for route in unanswered[2:]:
        route.fulfill(json={"polygons": []})


def test_the_navmesh_is_the_selected_characters_and_says_why_it_is_missing(page, origin):
    api = lone_character(page)
    api.text = f"{MARKUP}&x=1"
    page.goto(origin)
    find(page, 1)
    expect(fact(page, "Profile")).to_have_text(api.text)
    page.get_by_role("button", name="Navmesh").click()
    expect(page.locator("#navmesh-status")).to_have_text(f"Navmesh, {api.text} profile")
    assert {query["profile"] for query in api.navmesh_queries} == {api.text}

    with_mesh = ground_green(page)
    api.navmesh_refusal = MARKUP
    page.keyboard.press("Escape")
    expect(page.locator("#navmesh-status")).to_have_text(f"Cannot load the navmesh: {MARKUP}")
    assert "profile" not in api.navmesh_queries[-1]
    assert ground_green(page) < with_mesh - 15


def test_a_path_is_drawn_and_described(page, origin):
    api = lone_character(page)
    api.path = {"points": [[0, 5, 0], [12, 10, 0], [12, 10, -10]], "reason": ""}
    page.goto(origin)
    find(page, 1)
    legs_m = [(4 + step / 10, 0) for step in range(60)] + [(12, -step / 10) for step in range(60)]
    # Only the mark at the end reaches beyond it.
    beyond_m = [(12 + step / 40, -10 - step / 40) for step in range(6, 16)]
    expect(fact(page, "Path")).to_have_text("23 m, to the goal")
    wait_until(page, lambda: set(pixels(page, "map", *legs_m)) == {GREEN})
    assert GREEN in pixels(page, "map", *beyond_m)

    api.path["reason"] = "closed_door"
    expect(fact(page, "Path")).to_have_text("23 m, stops short: a door is closed")
    wait_until(page, lambda: 30 < pixels(page, "map", *legs_m).count(RED) < 90)
    assert RED in pixels(page, "map", *beyond_m)

    page.keyboard.press("Escape")
    wait_until(page, lambda: {alpha for *_, alpha in pixels(page, "map", *legs_m)} == {0})
    api.path = None
    find(page, 1)
    expect(fact(page, "Speed")).to_be_visible()
    expect(fact(page, "Path")).to_have_count(0)


def test_five_thousand_characters_are_drawn(page, origin):
    """Run with -s to see the time. It depends on the machine, so nothing is asserted of it."""
    FakeApi(page, characters=5000)
    page.add_init_script(TIME_FRAMES)
    page.goto(origin)
    expect(page.locator("#total-characters")).to_have_text("5,000")
    times_ms = page.evaluate(
        """async () => {
          frameTimes_ms.length = 0;
          while (frameTimes_ms.length < 120) await new Promise((resolve) => setTimeout(resolve, 100));
          return frameTimes_ms;
        }"""
    )
    drawn_character(page)
    print(f"\nscript time per frame: median {statistics.median(times_ms):.1f} ms, worst {max(times_ms):.1f} ms")
