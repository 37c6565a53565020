"""Chromium among 200 bots, in a cluster of separate processes."""

import itertools
import time

import pytest
from playwright.sync_api import expect

from playground import confirmed_feet, join, stats, wait_until_playing, walk
from separate_cluster import eventually, metric

CHARACTERS = itertools.count(1)


def ticket(cluster):
    return cluster.call("/v1/tickets", {"character_id": next(CHARACTERS)})["ticket"]


def play(page, seconds):
    """Walks to and fro over the zone border at x = 0, and jumps. The camera looks along -X."""
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        walk(page, "w" if confirmed_feet(page)[0] > 0 else "s")
        page.keyboard.press("Space")


def test_outside_dev_the_page_asks_for_a_ticket_or_the_token(cluster, new_page):
    for secret in [ticket(cluster), cluster.token]:
        page = new_page()
        page.goto(f"{cluster.origin}/play")
        for attempt in ["wrong", secret]:
            page.get_by_label("Ticket or API token").fill(attempt)
            page.get_by_role("button", name="Play").click()
        wait_until_playing(page)
        expect(page.locator("#refusal")).to_have_text("The director refused that token.")
        page.close()


@pytest.mark.parametrize("transport", ["webtransport", "websocket"])
def test_it_plays_with_no_correction_through_a_killed_gateway(transport, cluster, page, request):
    cluster.keep_gateways(2)
    eventually(lambda: not any(metric(it.origin, "throng_gateway_web_connections") for it in cluster.gateways))
    join(page, f"{cluster.origin}/play?transport={transport}#ticket={ticket(cluster)}")
    assert "ticket" not in page.url
    seconds = request.config.getoption("play_seconds")
    play(page, seconds / 2)

    before = stats(page)["resumes"]

    def serving():
        found = [it for it in cluster.gateways if metric(it.origin, "throng_gateway_web_connections")]
        return found[0] if len(found) == 1 else None

    victim = eventually(serving)
    page.keyboard.down("w")
    victim.kill()
    cluster.gateways.remove(victim)
    eventually(lambda: stats(page)["resumes"] > before)
    page.keyboard.up("w")
    play(page, seconds / 2)

    print(transport, stats(page), "in sight:", page.locator("#in-sight").text_content())
    assert page.evaluate("session.transport") == transport
    assert stats(page)["corrections"] == 0
    assert page.evaluate("session.proxies().length") > 20
    page.evaluate("session.disconnect()")
