"""The list of worlds, their maps and their versions, on a real cluster."""

import os
import re
import subprocess

from playwright.sync_api import expect

from console_page import fact, find, pixels, take_control, wait_until
from dev_cluster import dev_cluster
from test_solids import call


def push(dev, folder, half_width_m, *flags):
    """Pushes a square floor, and returns the version that the command prints."""
    corners = [(-1, -1), (-1, 1), (1, 1), (1, -1)]
    vertices = "".join(f"v {x * half_width_m} 0 {z * half_width_m}\n" for x, z in corners)
    (model := folder / "floor.obj").write_text(vertices + "f 1 2 3 4\n")
    command = [os.environ["THRONG"], "level", "push", model, "--api", dev.api, *flags]
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return re.findall(r"\b[0-9a-f]{16}\b", printed)[0]


def has_ground(page):
    return [alpha == 255 for *_, alpha in pixels(page, "ground", (2, 2), (15, 15))]


def test_every_world_is_listed_with_its_version_and_has_a_map(page, tmp_path):
    with dev_cluster(bots=3) as dev:
        version = push(dev, tmp_path, 20, "--name", "arena")
        call(dev, "CreateWorld", world=7, level="arena")
        call(dev, "Spawn", npcs=[{"character_id": 70, "world": 7, "position": {"x": 1}}])
        page.goto(dev.console)
        expect(page.locator("#worlds li")).to_contain_text(["3 players", f"arena0 players · 1 NPCVersion {version}"])
        expect(page.locator("#total-characters")).to_have_text("3")
        find(page, 70)
        fact(page, "World").get_by_role("link").click()
        expect(page.locator("#worlds [aria-current]")).to_have_text("World 7")
        expect(page.locator("#total-characters")).to_have_text("1")


def test_a_push_redraws_the_map_and_the_pilot_plays_on(page, tmp_path):
    with dev_cluster() as dev:
        push(dev, tmp_path, 200)
        page.goto(dev.console)
        take_control(page)
        wait_until(page, lambda: has_ground(page) == [True, True])
        version = push(dev, tmp_path, 6)
        expect(page.locator("#worlds")).to_contain_text(f"Version {version}")
        wait_until(page, lambda: has_ground(page) == [True, False])
        expect(page.locator("#pilot-status")).to_contain_text("playing")
