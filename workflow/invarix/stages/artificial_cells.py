"""Run a part of the artificial study's grid."""

from typing import Any

from invarix.studies.artificial.experiments import run_grid
from invarix.studies.artificial.grid import Grid, Result
from invarix.tsv import write_tsv


def run(accuracy: str, grid: dict[str, Any]) -> None:
    write_tsv(accuracy, Result._fields, run_grid(Grid(**grid)))
