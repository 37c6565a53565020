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
def dev_cluster(bots, **secrets):
    """Yields the console's origin."""
    command = [os.environ["THRONG"], "dev", "--bots", str(bots)]
    for flag in ("--udp", "--api", "--http"):
        command += [flag, "127.0.0.1:0"]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("THRONG_")} | secrets
    with tempfile.NamedTemporaryFile() as log:
        process = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
        try:
            yield console_origin(process, Path(log.name))
        finally:
            process.kill()
            process.wait()


def console_origin(process, log):
    deadline = time.monotonic() + PATIENCE_S
    while not (found := re.search(r"^ +console +(http://[\d.:]+)[/\s]", log.read_text(), re.MULTILINE)):
        assert process.poll() is None and time.monotonic() < deadline, f"no console address in:\n{log.read_text()}"
        time.sleep(0.05)
    return found[1]
