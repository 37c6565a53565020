"""Runs `throng dev` on free ports."""

import os
import re
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

PATIENCE_S = 60
FIRST_BOT = 1_000_000


@contextmanager
def dev_cluster(bots, prints="console", **secrets):
    """Yields the origin that it prints under that name."""
    command = [os.environ["THRONG"], "dev", "--bots", str(bots)]
    for flag in ("--udp", "--api", "--http"):
        command += [flag, "127.0.0.1:0"]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("THRONG_")} | secrets
    with tempfile.NamedTemporaryFile() as log:
        process = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
        try:
            yield printed_origin(process, Path(log.name), prints)
        finally:
            process.kill()
            process.wait()


def printed_origin(process, log, name):
    deadline = time.monotonic() + PATIENCE_S
    while not (found := re.search(rf"^ +{name} +(http://[\d.:]+)[/\s]", log.read_text(), re.MULTILINE)):
        assert process.poll() is None and time.monotonic() < deadline, f"no {name} address in:\n{log.read_text()}"
        time.sleep(0.05)
    return found[1]
