"""Runs a cluster as separate processes around a Redis, so that a test can kill a gateway."""

import json
import os
import re
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace
from urllib.request import Request, urlopen

from dev_cluster import PATIENCE_S, running

ANY = "127.0.0.1:0"


def eventually(attempt):
    deadline = time.monotonic() + PATIENCE_S
    while not (result := attempt()):
        assert time.monotonic() < deadline, "it did not happen"
        time.sleep(0.05)
    return result


def metric(origin, prefix):
    lines = urlopen(f"{origin}/metrics").read().decode().splitlines()
    return sum(float(line.rsplit(" ", 1)[1]) for line in lines if line.startswith(prefix))


class Cluster:
    def __init__(self, stack):
        self.stack = stack
        keys = subprocess.check_output([os.environ["THRONG"], "keygen"], text=True)
        self.variables = dict(re.findall(r"(\w+)=(\S+)", keys))
        self.token = self.variables["THRONG_API_TOKEN"]
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = str(probe.getsockname()[1])
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        stack.enter_context(running("redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "", cwd=folder))
        self.redis = f"redis://127.0.0.1:{port}"
        director = self.start("director", "--api", ANY, "--builtin-size", "512")
        self.origin, self.api = director.origin, director.says(r'flag="--api" address=(\S+)')[1]
        self.start("zone", "--grpc", ANY)
        self.gateways = []

    def start(self, *command):
        own = self.stack.enter_context(ExitStack())
        flags = ["--redis", self.redis, "--http", ANY]
        says = own.enter_context(running(os.environ["THRONG"], *command, *flags, **self.variables))
        says("is ready")
        return SimpleNamespace(says=says, kill=own.close, origin="http://" + says(r'flag="--http" address=(\S+)')[1])

    def call(self, path, body=None):
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        return json.load(urlopen(Request(self.origin + path, body and json.dumps(body).encode(), headers)))

    def keep_gateways(self, count):
        """Starts gateways until there are `count`, and waits until the director lists just those."""
        self.gateways += [self.start("gateway", "--udp", ANY) for _ in range(len(self.gateways), count)]
        eventually(lambda: [it["role"] for it in self.call("/api/cluster")["members"]].count("gateway") == count)

    def play_bots(self, count):
        flags = ["--api", self.api, "--bots", str(count), "--duration", "15m"]
        says = self.stack.enter_context(running(os.environ["THRONG"], "loadtest", *flags, **self.variables))
        says(rf" s \| {count}/{count} bots")


@contextmanager
def separate_cluster(bots):
    with ExitStack() as stack:
        cluster = Cluster(stack)
        cluster.keep_gateways(2)
        cluster.play_bots(bots)
        yield cluster
