"""A level is pushed while each language plays."""

import os
import subprocess

import pytest

from dev_cluster import dev_cluster
from programs import BUILT, CSHARP, godot, issue_ticket, run


def floor(path, width_m):
    half_m = width_m / 2
    corners = [(-half_m, -half_m), (-half_m, half_m), (half_m, half_m), (half_m, -half_m)]
    path.write_text("".join(f"v {x_m} 0 {z_m}\n" for x_m, z_m in corners) + "f 1 2 3 4\n")
    return path


@pytest.mark.parametrize("language", ["c", "csharp", "godot"])
def test_a_playing_client_fetches_a_patch_and_can_draw_it(language, tmp_path):
    programs = {"c": [BUILT / "c-play"], "csharp": [*CSHARP, "play"], "godot": [*godot("patch.gd"), "--"]}
    with dev_cluster("--level", floor(tmp_path / "first.obj", 200)) as dev:
        ticket = issue_ticket(dev, tmp_path, character_id=1)
        with subprocess.Popen([*programs[language], ticket], stdout=subprocess.PIPE, text=True) as playing:
            assert "level is 200 m wide\n" in playing.stdout
            run(os.environ["THRONG"], "level", "push", floor(tmp_path / "second.obj", 300), "--api", dev.api)
            rest = playing.stdout.read()
    assert playing.returncode == 0
    assert "level is 300 m wide" in rest and " 0 corrections" in rest, rest
