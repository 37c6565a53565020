"""The Python backend, with two real clients."""

import os
import sys

from dev_cluster import ROOT, dev_cluster, running


def test_players_are_named_bitten_let_through_and_shot(tmp_path):
    backend, play = ROOT / "examples/backend/backend.py", os.environ["THRONG_PLAY"]
    with (
        dev_cluster(THRONG_API_TOKEN=(token := "t" * 32)) as dev,
        running(
            sys.executable, backend, "Ann", "Bob", cwd=tmp_path, THRONG_API=dev.api, THRONG_API_TOKEN=token
        ) as game,
    ):
        game("The tickets are ready")
        with running(play, "world.level", "Ann.ticket", "120", cwd=tmp_path) as ann:
            ann("^hears Welcome, Ann$")
            ann('^sees 1000: .*"Wolf"')
            ann(r"^hears The wolf bites you$(.|\n)*^Landed")
            ann("^hears You hit the wolf$")
            ann("^AttributesChanged { character: 1000 }")
            # Once as it joins, then opening and closing.
            ann(r"(^ObjectChanged { object: 1 }(.|\n)*?){3}")
            with running(play, "world.level", "Bob.ticket", "120", cwd=tmp_path) as bob:
                ann('^sees 2: .*"Bob"')
                bob('^sees 1: .*"Ann"')
                bob('^sees 1000: .*"health"')
