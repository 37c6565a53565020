"""A browser, a cluster, and a page that fails its test if it logs an error or calls another origin."""

import os
import shutil
from pathlib import Path
from urllib.parse import urlparse

import pytest
from playwright.sync_api import expect, sync_playwright

from dev_cluster import PATIENCE_S, dev_cluster

SOURCE = Path(__file__).parents[2] / "services/director/console"
# Chromium logs each refused or failed API call, although the page handles them.
HANDLED = "Failed to load resource"

expect.set_options(timeout=PATIENCE_S * 1000)


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture(scope="module")
def origin():
    with dev_cluster(bots=20) as dev:
        yield dev.console


@pytest.fixture
def page(browser):
    context = browser.new_context(viewport={"width": 1400, "height": 900})
    context.set_default_timeout(PATIENCE_S * 1000)
    if os.environ.get("THRONG_CONSOLE_FROM_SOURCE"):
        context.route(lambda url: url.startswith("http") and not is_api(url), serve_source)
    page = context.new_page()
    errors, hosts = [], set()

    def note(message):
        if message.type == "error" and not (HANDLED in message.text and is_api(message.location["url"])):
            errors.append(message.text)

    page.on("console", note)
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: hosts.add(urlparse(request.url).netloc))
    yield page
    own_host = urlparse(page.url).netloc
    page.unroute_all(behavior="ignoreErrors")
    context.close()
    assert errors == []
    assert hosts == {own_host}


def is_api(url):
    return urlparse(url).path.startswith("/api/")


def serve_source(route):
    name = Path(urlparse(route.request.url).path).name or "index.html"
    route.fulfill(path=SOURCE / name, headers={"Content-Security-Policy": "default-src 'self'"})
