"""What a user does on the page, and reads from it."""

import time

from playwright.sync_api import expect

from dev_cluster import PATIENCE_S

# A pixel that is opaque on the characters' canvas, away from the controls at its edges.
FIND_DOT = """() => {
  const { width, height } = document.getElementById("map");
  const { data } = document.getElementById("map").getContext("2d").getImageData(0, 0, width, height);
  for (let y = 60; y < height - 80; y++) {
    for (let x = 20; x < width - 20; x++) if (data[4 * (y * width + x) + 3] === 255) return { x, y };
  }
}"""

# The RGBA at places of the level, while the map is centred on 0, 0. The scale bar gives the zoom.
READ_PIXELS = """([id, places_m]) => {
  const canvas = document.getElementById(id);
  const bar_px = parseFloat(document.getElementById("scale-bar").style.width);
  const px_per_m = bar_px / parseFloat(document.getElementById("scale-text").textContent);
  return places_m.map(([x_m, z_m]) => {
    const [x, y] = [canvas.width / 2 + x_m * px_per_m, canvas.height / 2 + z_m * px_per_m].map(Math.floor);
    return [...canvas.getContext("2d").getImageData(x, y, 1, 1).data];
  });
}"""

# The mean, from 0 to 255. The navmesh adds over 20 where it lies.
GROUND_GREEN = """() => {
  const { width, height } = document.getElementById("ground");
  const { data } = document.getElementById("ground").getContext("2d").getImageData(0, 0, width, height);
  let green = 0;
  for (let at = 0; at < data.length; at += 4) green += data[at + 1];
  return green / (width * height);
}"""


def wait_until(page, is_so):
    deadline_s = time.monotonic() + PATIENCE_S
    while not is_so():
        assert time.monotonic() < deadline_s
        page.wait_for_timeout(50)


def pixels(page, canvas, *places_m):
    return [tuple(rgba) for rgba in page.evaluate(READ_PIXELS, [canvas, places_m])]


def ground_green(page):
    return page.evaluate(GROUND_GREEN)


def drawn_character(page):
    return page.wait_for_function(FIND_DOT).json_value()


def find(page, character):
    expect(page.locator("#connection")).to_contain_text("Live")
    page.get_by_label("Character id").fill(str(character))
    page.get_by_role("button", name="Find").click()


def fact(page, name):
    return page.locator(f"#inspector dt:text-is('{name}') + dd")


def take_control(page):
    page.get_by_role("button", name="Take control").click()
    expect(page.locator("#pilot-status")).to_contain_text("playing")
    expect(page.locator("#pilot-authoritative")).to_contain_text(",")
