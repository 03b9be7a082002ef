"""RMA as a whole process, beside R's affy::just.rma, and its peak memory for 500 arrays."""

import os
import re
import shutil
import struct
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from isal import igzip

from benchmarks.harness import SHARED_DATA, Row, time_process

REAL = SHARED_DATA / "affy" / "gse12654_u95av2"
LAYOUT = REAL / "layout" / "hgu95av2hsentrezgcdf.rda"
OURS = """
import sys, numpy, invarix
expression = invarix.rma(sys.argv[1], sys.argv[2])
if sys.argv[3:]:
    expression.to_csv(sys.argv[3], sep="\\t")
"""
# R's layout is a saved environment, as in an installed cdf package, so neither side converts one.
PEER = """
arguments <- commandArgs(TRUE)
name <- load(arguments[2])[1]
files <- sort(list.files(arguments[1], full.names = TRUE))
expression <- Biobase::exprs(affy::just.rma(filenames = files, cdfname = name, verbose = FALSE))
if (length(arguments) > 2) write.table(expression, arguments[3], sep = "\\t", quote = FALSE)
"""


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        environment = {**os.environ, "XDG_CACHE_HOME": str(scratch / "cache")}
        real, many = REAL / "cel", _text_arrays(scratch / "text", 48)

        def run(program: list[str], *arguments: Path) -> tuple[float, float]:
            return time_process([*program, *arguments], env=environment)

        ours = [sys.executable, "-c", OURS]
        peer = ["Rscript", "-e", PEER.strip().replace("\n", "; ")]
        run(ours, many, LAYOUT, scratch / "ours.tsv")  # also compiles, and caches the layout
        if has_peer := _has_affy():
            run(peer, many, LAYOUT, scratch / "peer.tsv")
            _check_agreement(scratch / "ours.tsv", scratch / "peer.tsv")

        for folder, count, target in ((real, 6, None), (many, 48, 3.0)):
            seconds, peak = min(run(ours, folder, LAYOUT) for _ in range(2))
            peer_seconds = min(run(peer, folder, LAYOUT)[0] for _ in range(2)) if has_peer else None
            data = f"{count} gzipped text HG_U95Av2 arrays"
            yield Row("RMA", data, seconds, "affy::just.rma", peer_seconds, target, "process", peak)

        seconds, peak = run(ours, _linked(many, scratch / "text-500", 500), LAYOUT)
        data = "500 gzipped text HG_U95Av2 arrays"
        yield Row("RMA", data, seconds, interface="process", peak_mb=peak)

        large, layout = _large_chip(scratch / "large")
        run(ours, large, layout)
        seconds, peak = run(ours, _linked(large, scratch / "large-500", 500), layout)
        data = "500 generated XDA arrays of U133 Plus 2.0's size"
        yield Row("RMA", data, seconds, interface="process", peak_mb=peak)


def _has_affy() -> bool:
    """R alone does not do: RSEM brings it along."""
    command = ["Rscript", "-e", "library(affy)"]
    found = shutil.which("Rscript")
    return bool(found) and not subprocess.run(command, capture_output=True, check=False).returncode


def _check_agreement(ours: Path, peer: Path) -> None:
    first, second = (pd.read_csv(path, sep="\t", index_col=0) for path in (ours, peer))
    worst = (first - second).abs().to_numpy().max()
    if not worst < 1e-9:
        raise AssertionError(f"RMA differs from R's by {worst}")


def _text_arrays(folder: Path, count: int) -> Path:
    """The real arrays, each several times with new noise of 10% on every cell."""
    folder.mkdir()
    random = np.random.default_rng(0)
    originals = sorted((REAL / "cel").iterdir())
    for first, path in enumerate(originals):
        text = igzip.decompress(path.read_bytes())
        pieces = re.split(rb"(?<=\t)(\d+\.\d)(?=\t\d+\.\d\t)", text)
        means = np.array(pieces[1::2], float)
        for number in range(first, count, len(originals)):
            noisy = means * random.lognormal(0, 0.1, len(means))
            pieces[1::2] = [b"%.1f" % mean for mean in noisy.tolist()]
            (folder / f"{number:03}.CEL.gz").write_bytes(igzip.compress(b"".join(pieces), 3))
    return folder


def _large_chip(folder: Path, side: int = 1164, sets: int = 54675) -> tuple[Path, Path]:
    """Twenty XDA arrays, and a text layout with 11 probes in each set: 601,425 in all."""
    folder.mkdir()
    random = np.random.default_rng(0)
    cells = random.permutation(side * side)[: 11 * sets].reshape(sets, 11)
    layout = folder.with_name("Large.CDF")
    with open(layout, "w") as stream:
        stream.write(f"[CDF]\n[Chip]\nName=Large\nRows={side}\nCols={side}\nNumberOfUnits={sets}\n")
        for unit, its_cells in enumerate(cells.tolist()):
            stream.write(f"[Unit{unit}_Block1]\nName={unit}_at\nNumCells=11\n")
            stream.write("CellHeader=X\tY\tPBASE\tTBASE\n")
            for number, cell in enumerate(its_cells, 1):
                stream.write(f"Cell{number}={cell % side}\t{cell // side}\tA\tT\n")

    header = b"DatHeader= Large.1sq "
    start = struct.pack("<6i", 64, 4, side, side, side * side, len(header)) + header + bytes(24)
    signal = random.lognormal(4, 1.5, side * side)
    records = np.zeros(side * side, "<f4, <f4, <i2")
    for number in range(20):
        background = random.normal(80, 8, side * side)
        records["f0"] = background + signal * random.lognormal(0, 0.3, side * side)
        (folder / f"{number:03}.CEL").write_bytes(start + records.tobytes())
    return folder, layout


def _linked(source: Path, folder: Path, count: int) -> Path:
    """`count` arrays that take no more disk space. Each is read and processed in full."""
    folder.mkdir()
    files = sorted(source.iterdir())
    for number in range(count):
        file = files[number % len(files)]
        (folder / f"{number:03}-{file.name}").symlink_to(file)
    return folder
