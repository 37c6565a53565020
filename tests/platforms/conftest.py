"""How to run what scripts/check-platforms has built, and the recording that every platform plays."""

import os
import random
import subprocess
from pathlib import Path

import pytest

from dev_cluster import ROOT

HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def course(tmp_path_factory):
    """A baked level, and 5,000 frames to play in it."""
    folder = tmp_path_factory.mktemp("course")
    level, recording = folder / "course.level", folder / "recording"
    config = ["--config", ROOT / "tests/sdk/cluster.toml"]
    subprocess.run(
        [os.environ["THRONG"], "level", "bake", HERE / "course.toml", "--output", level, *config], check=True
    )
    dice, lines = random.Random(1), []
    for leg in range(100):
        lines += {10: ["flying"], 14: ["none"], 15: ["walking"]}.get(leg % 25, [])
        stick, flags = [round(dice.uniform(-1, 1), 3) for _ in range(5)], dice.choice([0, 0, 1, 2, 4, 5])
        lines += [" ".join(map(str, [dice.randrange(4_000, 40_000), *stick, flags])) for _ in range(50)]
    recording.write_text("".join(line + "\n" for line in lines))
    return level, recording
