"""Answers the page's API calls, for clusters that are costly or impossible to run."""

import itertools
import math
import random
import struct
import time
from urllib.parse import parse_qsl, urlparse

ZONE_SIZE_M = 256
TILE_SIDE_M = 35
WORLD = {
    "is_dev": False,
    "version": "00000000000000a1",
    "zone_size_m": ZONE_SIZE_M,
    "view_radius_m": 100,
    "tick_hz": 20,
    "min": [-1024, 0, -1024],
    "max": [1024, 20, 1024],
    "spawn": [0, 0, 0],
    "water": [],
    "ladders": [{"min": [0, 0, 0], "max": [1, 5, 1]}],
    "decks": [{"name": "wedge", "outline": [[-4, -8], [4, -8], [0, 8]]}],
}


class FakeApi:
    """Characters 1 to `characters` walk in small circles. A test may change any attribute while the page runs."""

    def __init__(self, page, characters):
        place = random.Random(1).uniform
        self.centres_m = [(place(-750, 750), place(-500, 500)) for _ in range(characters)]
        self.is_reachable = True
        # Stands in every field that a user or another process fills.
        self.text = "plain"
        self.traces = []
        self.path = None
        # Replaces fields of character 1's state.
        self.state = {}
        self.solids = {"bodies": [], "has_more_bodies": False, "platforms": [], "has_more_platforms": False}
        self.circle_radius_m = 10
        # Each navmesh tile is one polygon, which costs 1 unless it is listed. None leaves a hole.
        self.tile_costs = {}
        self.navmesh_refusal = None
        self.navmesh_queries = []
        page.route("**/api/**", self.answer)

    def answer(self, route):
        path = urlparse(route.request.url).path.removeprefix("/api/")
        if not self.is_reachable:
            route.abort()
        elif path == "world":
            route.fulfill(json=WORLD)
        elif path == "worlds":
            listed = {"id": 0, "level": self.text, "version": WORLD["version"], "coming_version": "00000000000000a2"}
            route.fulfill(json=[listed | {"players": len(self.centres_m), "npcs": 0}])
        elif path == "heights":
            route.fulfill(body=struct.pack("<f", 5) * 128 * 128)
        elif path == "navmesh":
            self.answer_navmesh(route)
        elif path == "solids":
            route.fulfill(json=self.solids)
        elif path == "cluster":
            route.fulfill(json=self.cluster())
        elif path == "characters/1":
            route.fulfill(json=self.character())
        elif path == "characters/1/trace":
            span = {"id": "1", "parent": None, "service": self.text, "name": self.text, "start_us": 0, "end_us": 9}
            self.traces = [{"trace_id": "1", "spans": [span | {"attributes": {self.text: self.text}}]}]
            route.fulfill(status=204)
        else:
            route.fulfill(status=404, body="unknown")

    def answer_navmesh(self, route):
        query = dict(parse_qsl(urlparse(route.request.url).query))
        self.navmesh_queries.append(query)
        if self.navmesh_refusal:
            route.fulfill(status=503, body=self.navmesh_refusal)
            return
        x_m, z_m, side_m = (float(query[name]) for name in ("x", "z", "side_m"))
        tiles = itertools.product(tiles_along(x_m, side_m), tiles_along(z_m, side_m))
        polygons = [{"corners_cm": tile_corners_cm(*tile), "cost": self.tile_costs.get(tile, 1)} for tile in tiles]
        route.fulfill(json={"polygons": [polygon for polygon in polygons if polygon["cost"]]})

    def cluster(self):
        zones = {}
        for number, (x_m, z_m) in enumerate(self.centres_m, start=1):
            angle = time.monotonic() / 2 + number
            x_m, z_m = x_m + self.circle_radius_m * math.cos(angle), z_m + self.circle_radius_m * math.sin(angle)
            x, z = int(x_m // ZONE_SIZE_M), int(z_m // ZONE_SIZE_M)
            empty = {"x": x, "z": z, "host": 1 + (x >= 0), "characters": 0, "busy_share": 0.1, "ids": [], "feet_cm": []}
            zone = zones.setdefault((x, z), empty)
            zone["characters"] += 1
            zone["ids"].append(str(number))
            zone["feet_cm"] += [round(100 * x_m), 500, round(100 * z_m)]
        host = {"role": "zone_host", "address": self.text, "players": 0, "max_players": 0, "threads": 4}
        host |= {"cpu_share": 0.5, "resident_bytes": 10**8, "is_answering": True}
        members = [host | {"id": 1}, host | {"id": 2}]
        now = {"time_us": time.time_ns() // 1000, "version": WORLD["version"]}
        return now | {"members": members, "zones": [*zones.values()], "platforms": []}

    def character(self):
        state = {"feet": [0, 5, 0], "velocity": [3, 0, 4], "mode": self.text, "is_crouched": False}
        state |= {"profile": self.text, "world": 0, "zone": [0, 0], "host": 1, "gateway": 3, "resumes": 0, "hop": 1}
        state |= {"yaw_deg": 90, "pitch_deg": -30, "animation": 7, "animation_start_us": 1, "abilities": [self.text]}
        state |= {"party": "12", "view_range_m": 900, "is_spectator": False, "visibility": "team"}
        state |= {"attributes": {self.text: self.text}, "contact": "pass", "body": None, "carrier": "0"}
        state |= self.state
        correction = {"time_us": 0, "reason": self.text, "distance_m": 1, "explanation": self.text}
        history = {"corrections": [correction], "traces": self.traces}
        return {"id": "1", "state": state, "link": None, "path": self.path} | history


def tiles_along(least_m, side_m):
    return range(int(least_m // TILE_SIDE_M), int((least_m + side_m) // TILE_SIDE_M) + 1)


def tile_corners_cm(x, z):
    corners = [(x, z), (x + 1, z), (x + 1, z + 1), (x, z + 1)]
    return [100 * axis_m for column, row in corners for axis_m in (column * TILE_SIDE_M, 5, row * TILE_SIDE_M)]
