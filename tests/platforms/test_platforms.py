"""The client and the server on other platforms. Each test has the name of its platform, for `pytest -k`."""

import base64
import json
import os
import re
import subprocess
from pathlib import Path
from urllib.request import Request, urlopen

import pytest

from dev_cluster import ROOT, dev_cluster

# Recorded on x86-64 Linux, not derived. If it changes, `STEP_VERSION` must change too.
RECORDED_HASH = "574985071e5f85bb"
BUILT = ROOT / "target/platforms"
EMULATED = {
    "arm": lambda name: ["qemu-aarch64", BUILT / "aarch64-unknown-linux-gnu/release" / name],
    "windows": lambda name: ["wine", BUILT / "x86_64-pc-windows-gnu/release" / f"{name}.exe"],
}
REPLAYS = {
    "native": [os.environ["THRONG_REPLAY"]],
    "wasm": ["node", Path(__file__).with_name("replay.mjs")],
    **{f"{platform}-rust": command("examples/replay") for platform, command in EMULATED.items()},
    **{f"{platform}-c": command("c-replay") for platform, command in EMULATED.items()},
}


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def issue_ticket(dev, folder):
    request = Request(f"{dev.console}/v1/tickets", b'{"character_id": 4}', {"Content-Type": "application/json"})
    (path := folder / "player.ticket").write_bytes(base64.b64decode(json.load(urlopen(request))["ticket"]))
    return path


@pytest.mark.parametrize("program", REPLAYS)
def test_5000_frames_give_the_recorded_hash(program, course):
    assert f"{RECORDED_HASH} over all frames" in run(*REPLAYS[program], *course).splitlines()


def test_those_frames_use_every_mode_in_wasm(course):
    assert "modes: climbing falling flying none swimming walking" in run(*REPLAYS["wasm"], *course)


@pytest.mark.parametrize("platform", EMULATED)
def test_a_client_plays_against_a_linux_cluster_with_no_correction(platform, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with dev_cluster("--builtin-size", "256", "--zone-size", "32", bots=20) as dev:
        output = run(*EMULATED[platform]("examples/play"), issue_ticket(dev, tmp_path), "20")
        metrics = urlopen(f"{dev.console}/metrics").read().decode()
    assert {"Joined", "HandedOff"} <= set(output.splitlines()) and "sees 10000" in output, output
    assert "Corrected" not in output, output
    assert float(re.search(r'^throng_zone_moves_total\{\w+="simulated"\} (\S+)', metrics, re.MULTILINE)[1]) > 1000


@pytest.mark.parametrize("platform", EMULATED)
def test_dev_runs_and_linux_bots_play_in_it_over_every_transport(platform):
    with dev_cluster("--builtin-size", "256", bots=5, program=EMULATED[platform]("throng")) as dev:
        dev.says(r"^5 players \|")
        assert b"<canvas" in urlopen(f"{dev.console}/play").read()
        for transport in ["udp", "webtransport", "websocket"]:
            flags = ["--api", dev.api, "--transport", transport, "--bots", "5", "--duration", "5s", "--json", "-"]
            report = json.loads(run(os.environ["THRONG"], "loadtest", *flags))
            assert [report[name] for name in ["connected", "disconnects", "corrections"]] == [5, 0, 0], transport
