"""Set the paper's class-wise figures beside ours under each reading of its protocol."""

from typing import Any

import pandas as pd

from invarix.studies.artificial.comparison import Comparison, compare_with_paper
from invarix.studies.artificial.grid import Grid
from invarix.studies.artificial.readings import READINGS, run_reading
from invarix.tsv import write_tsv


def run(readings: str, grid: dict[str, Any]) -> None:
    rows = [
        (name, *comparison)
        for name, reading in READINGS.items()
        for comparison in compare_with_paper(pd.DataFrame(run_reading(reading, Grid(**grid))))
    ]
    write_tsv(readings, ["reading", *Comparison._fields], rows)
