"""What a user does on the page, and reads from it."""

from playwright.sync_api import expect

# A pixel that is opaque on the characters' canvas, away from the controls at its edges.
FIND_DOT = """() => {
  const { width, height } = document.getElementById("map");
  const { data } = document.getElementById("map").getContext("2d").getImageData(0, 0, width, height);
  for (let y = 60; y < height - 80; y++) {
    for (let x = 20; x < width - 20; x++) if (data[4 * (y * width + x) + 3] === 255) return { x, y };
  }
}"""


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
