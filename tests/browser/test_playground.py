"""/play under `throng dev`, in Chromium."""

import gzip
import os
import socket
from urllib.parse import quote
from urllib.request import urlopen

import pytest
from playwright.sync_api import expect

from dev_cluster import dev_cluster, running
from playground import confirmed_feet, join, stats, wait_until_moved, walk
from separate_cluster import eventually, metric


def test_the_consoles_link_joins_and_w_walks_with_no_click_in_under_1_5_mb(dev, page):
    page.goto(dev.console)
    urls = set()
    page.on("request", lambda request: "/api/" not in request.url and urls.add(request.url))
    page.get_by_role("link", name="Play in 3D").click()
    expect(page.locator("#transport")).to_have_text("WebTransport")
    expect(page.locator("#notice")).to_be_hidden()
    walk(page)
    expect(page.locator("#ping")).to_contain_text("ms")
    expect(page.locator("#corrections")).to_have_text("0")
    total_bytes = sum(len(gzip.compress(urlopen(url).read())) for url in urls)
    print(f"{len(urls)} files, {total_bytes} bytes gzipped")
    assert f"{dev.console}/sdk/throng.wasm" in urls and total_bytes < 1_500_000


def test_lag_shows_in_the_ping_and_puts_the_servers_position_behind(dev, page):
    join(page, f"{dev.console}/play")
    page.get_by_label("Added lag").fill("400")
    page.get_by_label("Show the server's position").dblclick()
    expect(page.locator("#show-server")).not_to_be_focused()
    page.keyboard.down("ArrowDown")
    gap = "Math.hypot(...['x', 'z'].map((it) => session.ownPose().feet[it] - session.confirmedFeet()[it]))"
    # 0.4 s at 6 m/s.
    eventually(lambda: page.evaluate(gap) > 2)
    page.keyboard.up("ArrowDown")
    page.get_by_label("Packet loss").fill("30")
    eventually(lambda: stats(page)["roundTripMs"] >= 400)
    eventually(lambda: stats(page)["loss"] > 0.1)


def test_a_finger_walks_and_the_button_jumps(dev, new_page):
    page = new_page(viewport={"width": 390, "height": 700}, has_touch=True, is_mobile=True)
    join(page, f"{dev.console}/play")
    start = confirmed_feet(page)
    devtools = page.context.new_cdp_session(page)
    for kind, y in [("touchStart", 560), ("touchMove", 500)]:
        devtools.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": 90, "y": y}]})
    wait_until_moved(page, start)
    devtools.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    page.evaluate("void setInterval(() => { window.rose ||= session.ownPose().velocity.y > 1 }, 10)")
    page.get_by_role("button", name="Jump").tap()
    eventually(lambda: page.evaluate("window.rose"))


def test_a_name_stays_text_and_a_page_that_leaves_logs_out(new_page):
    name = '<img src=x onerror="alert(1)">'
    with dev_cluster("--builtin-size", "256") as dev:
        named, watcher = new_page(), new_page()
        join(named, f"{dev.console}/play?transport=websocket&name={quote(name)}")
        join(watcher, f"{dev.console}/play")
        watcher.keyboard.down("s")
        expect(watcher.locator("#names span")).to_have_text(name)
        assert watcher.locator("#names img").count() == 0
        named.goto(f"{dev.console}/healthz")
        eventually(lambda: metric(dev.console, 'throng_gateway_sessions_ended_total{reason="logged_out"}') == 1)


@pytest.mark.parametrize("transport", ["webtransport", "websocket"])
def test_a_siege_of_1000_is_drawn_from_instances_and_a_page_may_ask_for_fewer(transport, page):
    with dev_cluster("--builtin-size", "256", "--max-visible", "8192") as dev:
        siege = ["loadtest", "--api", dev.api, "--scenario", "siege", "--bots", "1", "--npcs", "999"]
        with running(os.environ["THRONG"], *siege, "--duration", "2m"):
            join(page, f"{dev.console}/play?transport={transport}")
            expect(page.locator("#in-sight")).to_have_text("1000")
            last, pose = page.evaluate("[session.instances({x: 5, y: 0, z: 0}).at(999), session.proxies()[999]]")
            assert last["isFar"] and last["team"] in (1, 2) and last["character"] == pose["character"]
            assert last["position"]["x"] == pytest.approx(pose["feet"]["x"] - 5, abs=1e-3)
            assert (last["shape"], last["mode"]) == ("capsule", pose["mode"])
            page.evaluate("session.setMaxVisible(400)")
            expect(page.locator("#in-sight")).to_have_text("400")


def test_with_udp_blocked_it_falls_back_to_websocket(page):
    with socket.socket(type=socket.SOCK_DGRAM) as black_hole:
        black_hole.bind(("127.0.0.1", 0))
        url = f"https://127.0.0.1:{black_hole.getsockname()[1]}"
        with dev_cluster("--builtin-size", "256", "--webtransport-url", url) as dev:
            page.add_init_script(
                "setInterval(() => { if (window.session?.transport) window.heardMs ??= performance.now() }, 5)"
            )
            join(page, f"{dev.console}/play")
            asked_ms = page.evaluate("performance.getEntriesByName(`${origin}/api/play`)[0].responseEnd")
            print(f"from the ticket to the gateway's first answer: {page.evaluate('heardMs') - asked_ms:.0f} ms")
            expect(page.locator("#transport")).to_have_text("WebSocket")
            walk(page)
        black_hole.setblocking(False)
        assert len(black_hole.recv(2000)) >= 1200


def test_a_bad_world_and_a_bad_ticket_are_explained(dev, page):
    page.goto(f"{dev.console}/play?world=abc")
    expect(page.locator("#notice-text")).to_contain_text("must be a whole number")
    join(page, f"{dev.console}/play")
    page.goto(f"{dev.console}/play#ticket=AAAA")
    expect(page.locator("#notice-text")).to_have_text("A ticket has 2048 bytes, not 3")
