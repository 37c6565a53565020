"""Runs these tests side by side, since they mostly wait. `-n 0` runs one at a time."""

import pytest

WORKERS = 4


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config):
    is_worker = hasattr(config, "workerinput")
    if config.option.numprocesses is None and not is_worker:
        config.option.numprocesses = WORKERS
