"""Each language reads a crowd of over 256 in one call, and can ask for fewer."""

import pytest

from dev_cluster import dev_cluster
from programs import BUILT, call, godot, issue_ticket, run

WORLD = 'version = 1\nspawn_points = [[0, 0.1, 0]]\nmodels = [{ file = "floor.obj" }]\n'
FLOOR = "v -90 0 -90\nv -90 0 90\nv 90 0 90\nv 90 0 -90\nf 1 2 3 4\n"


@pytest.fixture
def crowd(tmp_path):
    """399 NPCs around the spawn point, and number 7 beyond them."""
    for name, text in {"world.toml": WORLD, "floor.obj": FLOOR}.items():
        (tmp_path / name).write_text(text)
    with dev_cluster("--level", tmp_path / "world.toml", "--max-visible", "1000") as dev:
        npcs = [{"character_id": 100 + n, "position": {"x": n % 20 - 10, "y": 0.1, "z": n // 20}} for n in range(399)]
        npcs.append({"character_id": 7, "position": {"x": 60, "y": 0.1}, "team": 2, "yaw_deg": 90})
        call(dev, "Spawn", npcs=npcs)
        call(dev, "Update", changes=[{"character_id": 7, "animation": 12}])
        yield dev


@pytest.mark.parametrize("language", ["c", "csharp", "godot"])
def test_a_far_character_is_among_the_instances_with_all_that_draws_it(language, crowd, tmp_path):
    ticket = issue_ticket(crowd, tmp_path, character_id=1)
    programs = {
        "c": [BUILT / "c-crowd", ticket],
        "csharp": ["dotnet", BUILT / "Checks.dll", "crowd", ticket],
        "godot": godot("crowd.gd"),
    }
    output = run(*programs[language], THRONG_CONSOLE=crowd.console)
    # From an origin at x = 50. A quarter turn has sin(45 degrees) in its quaternion.
    assert output.splitlines()[-2:] == ["x 10.0 height 1.76 turn 0.71 team 2 animation 12 far 1", "300 in sight"]
    assert "ERROR" not in output, output
