"""Run benchmark topics, each in a process of its own, and print one Markdown table."""

import argparse
import os
import subprocess
import sys
from importlib import import_module

from benchmarks.harness import Row

TOPICS = (
    "svm",
    "auto",
    "gene_count",
    "reference_models",
    "artificial",
    "evidence",
    "tables",
    "geo",
    "rma",
    "report",
    "workflow",
    "interfaces",
    "laboratories",
    "features",
    "whole_job",
)
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS")
_COLUMNS = ("Job", "Data", "Through", "Time", "Peer", "Its time", "Ratio", "Target", "MB", "Topic")


def _duration(seconds: float) -> str:
    value, unit = (1000 * seconds, "ms") if seconds < 1 else (seconds, "s")
    return f"{value:.2g} {unit}" if value < 10 else f"{value:,.0f} {unit}"


def _times(ratio: float) -> str:
    return f"{ratio:.3g}x" if ratio < 10 else f"{ratio:,.0f}x"


def _line(row: Row, topic: str) -> str:
    comparison = ["", "", "", ""]
    if row.peer_seconds is not None:
        ratio = row.peer_seconds / row.seconds
        target = "" if row.target is None else _times(row.target)
        missed = " **missed**" if ratio < (row.target or 0) else ""
        comparison = [row.peer, _duration(row.peer_seconds), _times(ratio), target + missed]
    peak = row.peak_mb or getattr(row.seconds, "peak_mb", None)
    cells = [row.job, row.data, row.interface, _duration(row.seconds), *comparison]
    return "| " + " | ".join([*cells, f"{peak:,.0f}" if peak else "", topic]) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "topics", nargs="*", help=f"by default {', '.join(TOPICS)}; or all_shapes, svm_large, huge"
    )
    parser.add_argument("--threads", default="1", help="for both sides (default 1)")
    parser.add_argument("--rows-only", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.rows_only:
        (topic,) = options.topics
        for row in import_module(f"benchmarks.{topic}").rows():
            print(_line(row, topic), flush=True)
        return
    print("| " + " | ".join(_COLUMNS) + " |\n" + "|---" * len(_COLUMNS) + "|", flush=True)
    environment = os.environ | dict.fromkeys(_THREAD_LIMITS, options.threads)
    for topic in options.topics or TOPICS:
        command = [sys.executable, "-m", "benchmarks", "--rows-only", topic]
        subprocess.run(command, env=environment, check=True)


main()
