"""The load tester's HTML report."""

import os
import subprocess

from playwright.sync_api import expect

from dev_cluster import dev_cluster


def test_a_report_shows_its_verdict_percentiles_plots_and_bots(page, tmp_path):
    report = tmp_path / "report.html"
    with dev_cluster() as dev:
        flags = ["--bots", "7", "--duration", "3s", "--threshold", "connected==7,moves<1", "--html", report]
        assert subprocess.run([os.environ["THRONG"], "loadtest", "--api", dev.api, *flags], check=False).returncode == 3
    page.goto(report.as_uri())
    expect(page.locator("h1")).to_contain_text("7 of 7 bots playing")
    expect(page.locator("h1 .failed")).to_have_text("1 of 2 thresholds failed")
    expect(page.get_by_role("row", name="moves<1")).to_contain_text("FAILED")
    expect(page.get_by_role("row", name="Move answered, ms")).to_be_visible()
    expect(page.locator(".map circle")).to_have_count(7)
    assert page.get_by_role("img", name="Bots playing").locator("polyline").bounding_box()["width"] > 100
