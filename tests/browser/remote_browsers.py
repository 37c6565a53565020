"""Drives Firefox and Chromium without Playwright, which cannot drive Debian's Firefox, and keeps every tab visible."""

import itertools
import json
import tempfile
from contextlib import contextmanager

from websockets.sync.client import connect

from dev_cluster import PATIENCE_S, running


class Remote:
    """WebDriver BiDi and the DevTools protocol have the same envelope."""

    def __init__(self, socket):
        self.socket, self.ids = socket, itertools.count(1)

    def call(self, method, envelope=None, **params):
        sent = {"id": next(self.ids), "method": method, "params": params, **(envelope or {})}
        self.socket.send(json.dumps(sent))
        while (answer := json.loads(self.socket.recv(PATIENCE_S))).get("id") != sent["id"]:
            pass
        assert "error" not in answer, answer
        return answer["result"]


class Firefox(Remote):
    def open(self, url):
        self.call("session.new", capabilities={})
        self.tab = self.call("browsingContext.create", type="tab")["context"]
        self.call("browsingContext.setViewport", context=self.tab, viewport={"width": 800, "height": 450})
        self.call("browsingContext.navigate", context=self.tab, url=url, wait="complete")

    def evaluate(self, expression):
        text = f"JSON.stringify(({expression}) ?? null)"
        done = self.call("script.evaluate", expression=text, target={"context": self.tab}, awaitPromise=False)
        return json.loads(done["result"]["value"])

    def hold_w(self):
        keys = {"type": "key", "id": "keys", "actions": [{"type": "keyDown", "value": "w"}]}
        self.call("input.performActions", context=self.tab, actions=[keys])

    def hide(self):
        self.call("browsingContext.create", type="tab")


class Chromium(Remote):
    def open(self, url):
        tab = self.call("Target.createTarget", url=url)["targetId"]
        self.tab = self.call("Target.attachToTarget", targetId=tab, flatten=True)

    def evaluate(self, expression):
        return self.call("Runtime.evaluate", self.tab, expression=expression, returnByValue=True)["result"].get("value")

    def hold_w(self):
        self.call("Input.dispatchKeyEvent", self.tab, type="keyDown", code="KeyW", key="w")

    def hide(self):
        self.call("Target.createTarget", url="about:blank")


@contextmanager
def remote_browser(name):
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        if name == "firefox":
            # Without a display it has no WebGL.
            command = ["xvfb-run", "-a", "firefox-esr", "--profile", profile]
        else:
            software = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader"]
            quiet = ["--disable-background-networking", "--disable-component-update", "--no-first-run"]
            command = ["chromium", "--headless", "--no-sandbox", f"--user-data-dir={profile}", *software, *quiet]
        with running(*command, "--remote-debugging-port=0") as says:
            url = says(r"listening on (ws://\S+)\n")[1]
            with connect(url + "/session" * (name == "firefox"), proxy=None) as socket:
                yield (Firefox if name == "firefox" else Chromium)(socket)
