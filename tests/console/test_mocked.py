"""The real page against a made-up API."""

import statistics

from playwright.sync_api import expect

from console_page import drawn_character, fact, find
from fake_api import FakeApi

MARKUP = '<img src="/x" onerror="alert(1)"><b>bold</b>'

TIME_FRAMES = """
  window.frameTimes_ms = [];
  const request = requestAnimationFrame;
  window.requestAnimationFrame = (draw) => request((now_ms) => {
    const began_ms = performance.now();
    draw(now_ms);
    frameTimes_ms.push(performance.now() - began_ms);
  });
"""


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
