"""Runs the commands of docs/recipes.md."""

import os
import re
import subprocess

from dev_cluster import FIRST_BOT, ROOT, dev_cluster, running


def blocks(language):
    page = (ROOT / "docs/recipes.md").read_text()
    return "".join(re.findall(rf"^```{language}\n(.*?)^```", page, re.MULTILINE | re.DOTALL))


def test_every_recipe_does_what_its_comment_says(tmp_path):
    config = tmp_path / "game.toml"
    config.write_text(blocks("toml"))
    with dev_cluster("--config", config, bots=1) as dev:
        # The lift comes first and takes 2 s, in which the bot logs in.
        script = blocks("sh").replace("127.0.0.1:7700", dev.api)
        environment = os.environ | {"THRONG_API_TOKEN": ""}
        with running("grpcurl", "-plaintext", dev.api, "throng.v1.GameService/Watch") as watch:
            watch("cursor")
            run = subprocess.run(["bash", "-ec", script], env=environment, capture_output=True, text=True, timeout=60)
            assert run.returncode == 0, run.stderr
            watch(rf'"EVENT_KIND_NOTICED",\s*"characterId": "8",(.|\n)*?"targetId": "{FIRST_BOT}"')
    printed = re.sub(r"\s", "", run.stdout)
    assert '"position":{"y":14}' in printed
    assert re.search(rf'"characterId":"{FIRST_BOT}".*"mode":"flying"', printed)
    assert '"animation":1,"animationStartUs"' in printed
