"""Runs `throng dev` on free ports, and other programs beside it."""

import os
import re
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

PATIENCE_S = 60
FIRST_BOT = 1_000_000
ROOT = Path(__file__).parents[1]


@contextmanager
def running(*command, cwd=None, **variables):
    """Yields a function that waits for a pattern in the program's output, and returns the match."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("THRONG_")} | variables
    with tempfile.NamedTemporaryFile() as log:
        process = subprocess.Popen(
            command, cwd=cwd, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log, process_group=0
        )

        def says(pattern):
            deadline = time.monotonic() + PATIENCE_S
            while True:
                is_waiting = process.poll() is None and time.monotonic() < deadline
                output = Path(log.name).read_text()
                if found := re.search(pattern, output, re.MULTILINE):
                    return found
                assert is_waiting, f"no {pattern} in:\n{output}"
                time.sleep(0.05)

        try:
            yield says
        finally:
            # Its children too, such as a browser's.
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


@contextmanager
def dev_cluster(*flags, bots=0, program=None, **secrets):
    """Yields the console's origin, the API's address, and `says`."""
    ports = [word for flag in ("--udp", "--api", "--http") for word in (flag, "127.0.0.1:0")]
    program = program or [os.environ["THRONG"]]
    with running(*program, "dev", "--bots", str(bots), *ports, *flags, **secrets) as says:
        console, api = says(r"^ +console +(\S+)/$")[1], says(r"^ +API +http://(\S+) ")[1]
        yield SimpleNamespace(console=console, api=api, says=says)
