"""One `throng dev` with bots, and the files that a backend would hand a game."""

import itertools
from pathlib import Path
from urllib.request import urlopen

import pytest

from dev_cluster import dev_cluster
from programs import issue_ticket

# These all start at (4, 4), four metres from a border.
CHARACTERS = itertools.count(800_004, 4)


@pytest.fixture(scope="session")
def dev():
    with dev_cluster("--config", Path(__file__).with_name("cluster.toml"), "--builtin-size", "512", bots=20) as dev:
        yield dev


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """Where the programs keep the levels that they fetch."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache/throng/levels"


@pytest.fixture
def level(dev, tmp_path):
    (path := tmp_path / "world.level").write_bytes(urlopen(f"{dev.console}/v1/worlds/0/level").read())
    return path


@pytest.fixture
def ticket(dev, tmp_path):
    return issue_ticket(dev, tmp_path, character_id=next(CHARACTERS))
