"""The console against a real dev cluster."""

import re

from playwright.sync_api import expect

from console_page import drawn_character, fact, find, ground_green, take_control, wait_until
from dev_cluster import FIRST_BOT, dev_cluster


def test_a_clicked_character_shows_its_state_and_link(page, origin):
    response = page.goto(origin)
    assert "default-src 'self'" in response.headers["content-security-policy"]
    expect(page.locator("#total-characters")).to_have_text("20")
    # It may walk out from under the pointer.
    for _ in range(50):
        page.locator("#map").click(position=drawn_character(page))
        if page.locator("#inspector").is_visible():
            break
    expect(fact(page, "Speed")).to_contain_text("m/s")
    expect(fact(page, "View radius")).to_contain_text("m")
    expect(fact(page, "Round trip")).to_contain_text("ms")


def test_a_traced_move_shows_its_waterfall(page, origin):
    page.goto(origin)
    find(page, FIRST_BOT)
    page.get_by_role("button", name="Trace a move").click()
    expect(page.locator("#spans .name").first).to_have_text("move")
    for name in ("gateway", "queue", "simulation", "verdict", "snapshot", "deliver"):
        row = page.locator(f"#spans li:has(.name:text-is('{name}'))").first
        expect(row.locator(".bar")).to_be_visible()
        expect(row.locator(".duration")).to_have_text(re.compile(r"^[\d.]+ [µm]?s$"))


def test_the_navmesh_toggle_draws_the_levels_mesh(page, origin):
    page.goto(origin)
    find(page, FIRST_BOT)
    for _ in range(2):
        page.get_by_role("button", name="Zoom in").click()
    page.get_by_role("button", name="Navmesh").click()
    expect(page.locator("#navmesh-status")).to_have_text("Navmesh, default profile")
    with_mesh = ground_green(page)
    page.get_by_role("button", name="Navmesh").click()
    wait_until(page, lambda: ground_green(page) < with_mesh - 5)


def test_an_unknown_character_is_said_not_to_be_playing(page, origin):
    page.goto(origin)
    find(page, 424242)
    expect(page.locator("#character-state")).to_have_attribute("data-empty", "This character is not playing.")
    expect(page.get_by_role("button", name="Trace a move")).to_be_disabled()


def test_a_key_moves_the_character(page):
    with dev_cluster() as dev:
        page.goto(dev.console)
        expect(page.locator("#notice")).to_contain_text("Nobody is playing")
        take_control(page)
        start_x_m = float(page.locator("#pilot-authoritative").inner_text().split(",")[0])
        page.keyboard.down("d")
        page.wait_for_function(
            """x_m => ["predicted", "authoritative", "smoothed"].every(
                 name => parseFloat(document.getElementById(`pilot-${name}`).textContent) > x_m)""",
            arg=start_x_m + 2,
        )


def test_a_forced_correction_appears_with_its_reason(page):
    with dev_cluster() as dev:
        page.goto(dev.console)
        take_control(page)
        page.get_by_role("button", name="Force a correction").click()
        expect(page.locator("#pilot-correction")).to_contain_text("effect")
        expect(page.locator("#corrections li:has(strong:text-is('effect')) p").first).not_to_be_empty()


def test_the_delay_slider_slows_the_link(page):
    with dev_cluster() as dev:
        page.goto(dev.console)
        take_control(page)
        page.get_by_label("Round-trip delay").fill("600")
        expect(fact(page, "Round trip")).to_have_text(re.compile(r"^([5-9]\d\d|\d{4}) ms$"))


def test_a_killed_hosts_characters_all_return_on_another(page):
    with dev_cluster(bots=20) as dev:
        page.goto(dev.console)
        expect(page.locator("#total-characters")).to_have_text("20")
        busy = page.locator("#hosts li").filter(has_text=re.compile(r"[1-9]\d* zone")).first
        name = busy.locator("strong").inner_text()
        victim = page.locator("#hosts li").filter(has_text=name)
        victim.get_by_role("button", name="Kill").click()
        expect(page.locator("#toast")).to_contain_text(f"{name} is dead")
        expect(victim).to_have_count(0)
        # Only living hosts list characters.
        expect(page.locator("#total-characters")).to_have_text("20")
        expect(page.locator("#hosts li:not(.silent)")).to_have_count(2)


def test_the_token_is_asked_for_until_it_is_right_and_then_kept(page):
    token = "a-token-for-the-console-tests-0123456789"
    with dev_cluster(bots=1, THRONG_API_TOKEN=token) as dev:
        page.goto(dev.console)
        field = page.get_by_label("API token", exact=True)
        expect(field).to_be_visible()
        expect(page.locator("#token-refused")).to_be_hidden()
        field.fill("wrong")
        field.press("Enter")
        expect(page.locator("#token-refused")).to_be_visible()
        field.fill(token)
        field.press("Enter")
        expect(page.locator("#total-characters")).to_have_text("1")
        page.reload()
        expect(page.locator("#total-characters")).to_have_text("1")
        expect(field).to_be_hidden()
