"""Firefox and Chromium join, walk, and then keep the session in a tab that is really hidden."""

import math

import pytest

from remote_browsers import remote_browser
from separate_cluster import eventually

# Longer than the 10 s after which a gateway gives up a silent client.
HIDDEN_MS = 12_000


@pytest.mark.parametrize(
    ("name", "transport"), [("firefox", "webtransport"), ("firefox", "websocket"), ("chromium", "webtransport")]
)
def test_it_joins_walks_and_stands_still_in_a_hidden_tab(name, transport, dev):
    with remote_browser(name) as browser:

        def feet():
            return browser.evaluate("Object.values(window.session?.confirmedFeet() ?? {})")

        browser.open(f"{dev.console}/play?transport={transport}")
        start = eventually(feet)
        browser.hold_w()
        eventually(lambda: math.dist(feet(), start) > 2)
        assert browser.evaluate("session.transport") == transport
        if transport == "websocket":
            return

        browser.hide()
        eventually(lambda: browser.evaluate("document.hidden"))
        hidden_at_ms = browser.evaluate("performance.now()")
        eventually(lambda: browser.evaluate("performance.now()") > hidden_at_ms + HIDDEN_MS)
        assert browser.evaluate("document.hidden && !session.disconnectReason")
        assert browser.evaluate("session.ownPose().velocity.x") == 0
        assert browser.evaluate("session.stats().corrections") == 0
