"""A UDP relay on loopback: relay.py SERVER_PORT ONE_WAY_SECONDS LOSS.

On SIGUSR1 it prints the bytes a second that it has exchanged with clients since the last, headers included.
"""

import asyncio
import json
import random
import signal
import socket
import sys
import time

HEADER_BYTES = 28
SERVER = ("127.0.0.1", int(sys.argv[1]))
DELAY_S, LOSS = float(sys.argv[2]), float(sys.argv[3])
Address = tuple[str, int]


class Relay:
    def __init__(self) -> None:
        self.loop = asyncio.new_event_loop()
        self.front = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self.front.bind(("127.0.0.1", 0))
        self.backs: dict[Address, socket.socket] = {}
        self.counts = {"up": 0, "down": 0}
        self.since_s = time.monotonic()

    def from_client(self) -> None:
        datagram, client = self.front.recvfrom(2048)
        self.counts["up"] += len(datagram) + HEADER_BYTES
        if client not in self.backs:
            self.backs[client] = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
            self.loop.add_reader(self.backs[client], self.from_server, client)
        if random.random() >= LOSS:
            self.loop.call_later(DELAY_S, self.backs[client].sendto, datagram, SERVER)

    def from_server(self, client: Address) -> None:
        datagram = self.backs[client].recv(2048)
        if random.random() >= LOSS:
            self.counts["down"] += len(datagram) + HEADER_BYTES
            self.loop.call_later(DELAY_S, self.front.sendto, datagram, client)

    def report(self) -> None:
        elapsed_s = time.monotonic() - self.since_s
        print(json.dumps({way: count / elapsed_s for way, count in self.counts.items()} | {"rtt_ms": 2000 * DELAY_S}))
        self.counts, self.since_s = {"up": 0, "down": 0}, time.monotonic()

    def run(self) -> None:
        self.loop.add_reader(self.front, self.from_client)
        self.loop.add_signal_handler(signal.SIGUSR1, self.report)
        print("port", self.front.getsockname()[1])
        self.loop.run_forever()


Relay().run()
