"""The npm package as a game installs it: its types, its three.js example, and the calls that /play does not make."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.request import Request, urlopen

import pytest
from playwright.sync_api import Error

from dev_cluster import ROOT, running
from separate_cluster import eventually

# From Debian's libjs-three.
THREE = Path("/usr/share/javascript/three/three.module.js")


@pytest.fixture(scope="module")
def game(tmp_path_factory):
    folder = tmp_path_factory.mktemp("game")
    (folder / "package.json").write_text('{"type": "module"}')
    subprocess.run(["npm", "pack", "--silent", ROOT / "sdk/js"], cwd=folder, check=True)
    subprocess.run(["npm", "install", "--offline", "--no-audit", *folder.glob("*.tgz")], cwd=folder, check=True)
    (build := folder / "node_modules/three/build").mkdir(parents=True)
    shutil.copy(THREE, build)
    return folder


@pytest.fixture(scope="module")
def origin(game):
    with running(sys.executable, "-u", "-m", "http.server", "--bind", "127.0.0.1", "0", cwd=game) as says:
        yield "http://127.0.0.1:" + says(r"port (\d+) ")[1]


def ticket(dev, **wish):
    request = Request(f"{dev.console}/v1/tickets", json.dumps(wish).encode(), {"Content-Type": "application/json"})
    return json.load(urlopen(request))["ticket"]


def test_its_types_take_a_right_program_and_refuse_a_wrong_one(game):
    (game / "game.ts").write_text("""import { Session, type Pose } from "throng-client";
const session = await Session.join("", { transports: ["websocket"] });
const poses: Pose[] = session.proxies();
for (const event of session.events()) if (event.type === "appeared") session.attribute(event.character, "name");
// @ts-expect-error
session.update({ direction: poses });
""")
    flags = ["--noEmit", "--strict", "--target", "es2022", "--module", "nodenext"]
    variables = os.environ | {"CONDA_PREFIX": str(ROOT / "target/lint")}
    subprocess.run(["tsc", *flags, "game.ts"], cwd=game, env=variables, check=True)


def test_the_three_js_example_sees_bots_and_walks(origin, dev, page):
    wish = {"character_id": 1, "position": {"x": 4, "y": 3, "z": 4}}
    page.goto(f"{origin}/node_modules/throng-client/examples/three/#{ticket(dev, **wish)}")
    eventually(lambda: "in sight" in page.title() and not page.title().startswith("0 "))
    page.keyboard.down("w")
    eventually(lambda: float(page.title().split("= ")[1]) < 0)


def test_a_session_reads_what_the_game_has_set_and_names_each_misuse(game, origin, dev, page):
    page.goto(origin)
    tickets = [
        ticket(dev, character_id=2, yaw_deg=90),
        ticket(dev, character_id=str(2**64 - 1), attributes={"name": "Åsa"}),
        ticket(dev, character_id=2),
    ]
    shutil.copy(Path(__file__).with_name("use-session.js"), game)
    found = page.evaluate('async (tickets) => (await import("/use-session.js")).default(tickets)', tickets)
    assert found == {
        "turned": "1.571",
        "other": ["Åsa", "", None, None, 0],
        "level": [3, 12 * 9, 1, 0, 0, True],
        "misuses": ["bad_ticket", *["invalid_argument"] * 2, "not_playing", *["invalid_argument"] * 3, "bad_level"],
        "ends": ["replaced", "logged_out", "null_pointer"],
    }


def test_a_worker_that_cannot_load_fails_the_join(origin, dev, page):
    page.route("**/ticker.js", lambda route: route.fulfill(status=404))
    page.goto(origin)
    join = 'async (ticket) => (await import("/node_modules/throng-client/src/index.js")).Session.join(ticket)'
    with pytest.raises(Error, match="cannot start ticker.js"):
        page.evaluate(join, ticket(dev, character_id=3))


def test_the_splitter_takes_a_stream_however_it_is_cut(origin, page):
    page.goto(origin)
    found = page.evaluate("""async () => {
      const { packetSplitter } = await import("/node_modules/throng-client/src/webtransport.js");
      const stream = Uint8Array.of(2, 0, 7, 8, 0xb0, 4, ...new Uint8Array(1200), 1, 0, 9);
      return [1, 2, 5, 2000].map((step) => {
        const lengths = [];
        const take = packetSplitter((packet) => lengths.push(packet.length));
        for (let at = 0; at < stream.length; at += step) take(stream.subarray(at, at + step));
        return lengths;
      });
    }""")
    assert found == [[2, 1200, 1]] * 4
