"""Chromium, two clusters, and a page that fails its test if it throws or loads from another origin."""

import shutil
from urllib.parse import urlparse

import pytest
from playwright.sync_api import expect, sync_playwright

from dev_cluster import PATIENCE_S, dev_cluster
from separate_cluster import separate_cluster

expect.set_options(timeout=PATIENCE_S * 1000)


def pytest_addoption(parser):
    parser.addoption("--play-seconds", type=float, default=10, help="how long Chromium plays over each transport")


@pytest.fixture(scope="session")
def browser():
    software = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=software)


@pytest.fixture(scope="module")
def dev():
    with dev_cluster("--builtin-size", "256", bots=20) as dev:
        yield dev


@pytest.fixture(scope="module")
def cluster():
    with separate_cluster(bots=200) as cluster:
        yield cluster


@pytest.fixture
def new_page(browser):
    contexts, errors, hosts = [], [], set()

    def open_page(**options):
        contexts.append(browser.new_context(**{"viewport": {"width": 800, "height": 500}, **options}))
        contexts[-1].set_default_timeout(PATIENCE_S * 1000)
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: hosts.add(urlparse(request.url).netloc))
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert errors == []
    assert len(hosts) == 1


@pytest.fixture
def page(new_page):
    return new_page()
