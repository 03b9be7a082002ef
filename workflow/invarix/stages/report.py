"""Put the datasets' parts together as report.html."""

from typing import Any

from invarix.report.main_page import write_report
from invarix.store import read_store


def run(
    results: list[str],
    quality: list[str],
    page: str,
    order: list[str],
    models: list[dict[str, Any]],
    seed: int,
) -> None:
    """The parts are listed in `order`, which is a setting so that a new order is a new page."""
    chapters = [read_store(path)[0] for path in results]
    write_report(page, chapters, [read_store(path)[0]["html"] for path in quality], models, seed)
