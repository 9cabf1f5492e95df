"""Measures how long the HTML report takes to build and to open: python -m benchmarks.report [EPISODES]."""

import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.support.studies import sealrun
from benchmarks.support.synthetic import big_run
from tests.support.browser import launch


def use(report: Path) -> tuple[float, float]:
    """Seconds until a click on a total has filtered the grid, and from then until a transcript is shown."""
    with sync_playwright() as playwright, launch(playwright) as browser:
        page = browser.new_page()
        started = time.monotonic()
        page.goto(report.as_uri())
        page.locator("#arms a[href*='status=failed']").first.click()
        page.locator("#grid .partner").first.wait_for()
        usable = time.monotonic()
        page.locator("#grid .match a").first.click()
        page.locator("#transcript .patch").first.wait_for()
        return usable - started, time.monotonic() - usable


def main() -> None:
    episodes = int(sys.argv[1]) if sys.argv[1:] else 2000
    with tempfile.TemporaryDirectory() as scratch:
        store, report = Path(scratch, "store"), Path(scratch, "report.html")
        built = sealrun(store, "report", big_run(store, episodes), "-o", report).seconds
        usable, opened = use(report)
        size = report.stat().st_size / 10**6
    print(
        f"{episodes:,} episodes: built in {built:.1f} s, {size:.1f} MB, "
        f"usable after {usable:.2f} s, first transcript in {opened:.2f} s"
    )


if __name__ == "__main__":
    main()
