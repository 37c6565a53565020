"""What scripts/check-sdk has built, and how to run it."""

import base64
import json
import os
import re
import subprocess
from pathlib import Path
from urllib.request import Request, urlopen

from dev_cluster import ROOT

BUILT = Path(os.environ["THRONG_SDK"])
VALGRIND = [
    "valgrind",
    "--quiet",
    "--error-exitcode=9",
    "--leak-check=full",
    "--errors-for-leak-kinds=definite,indirect",
]
CSHARP = ["dotnet", BUILT / "Example.dll"]


def godot(script):
    return [os.environ["GODOT"], "--headless", "--path", ROOT / "sdk/godot", "--script", ROOT / "tests/sdk" / script]


def run(*command, status=0, cwd=None, **variables):
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, cwd=cwd, env=os.environ | variables)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def call(dev, method, **request):
    run("grpcurl", "-plaintext", "-d", json.dumps(request), dev.api, f"throng.v1.GameService/{method}")


def issue_ticket(dev, folder, **wish):
    request = Request(f"{dev.console}/v1/tickets", json.dumps(wish).encode(), {"Content-Type": "application/json"})
    (path := folder / "player.ticket").write_bytes(base64.b64decode(json.load(urlopen(request))["ticket"]))
    return path


def assert_it_played(output):
    assert {"Joined", "Jumped", "HandedOff"} <= set(output.splitlines()), output
    assert float(re.search(r"^is at x = (.+)$", output, re.MULTILINE)[1]) < -5
    assert re.search(r"^sees Bot \d+ at x", output, re.MULTILINE), output
    assert re.search(r"^[1-9]\d* in sight, [1-9]\d* handoffs, 0 corrections$", output, re.MULTILINE), output
