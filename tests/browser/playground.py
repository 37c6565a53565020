"""Reads and drives /play."""

import math

from playwright.sync_api import expect

from separate_cluster import eventually


def join(page, url):
    page.goto(url)
    wait_until_playing(page)


def wait_until_playing(page):
    expect(page.locator("#notice")).to_be_hidden()


def confirmed_feet(page):
    """Where the server has the character."""
    return page.evaluate("Object.values(session.confirmedFeet())")


def stats(page):
    return page.evaluate("session.stats()")


def wait_until_moved(page, start, distance_m=2):
    eventually(lambda: math.dist(confirmed_feet(page), start) > distance_m)


def walk(page, key="w"):
    start = confirmed_feet(page)
    page.keyboard.down(key)
    wait_until_moved(page, start)
    page.keyboard.up(key)
