"""The ten SVMs at 10 x 10, through the workflow, on generated data shaped like the 27 datasets."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.harness import Row, generated_counts
from benchmarks.interfaces import run_workflow, write_cohort
from invarix.models.registry import SVMS

# The two class sizes and the features, from table 3 of Lausser et al. 2020.
ARRAYS = (
    *((a, b, 22_215) for a, b in ((21, 57), (69, 26), (40, 52), (48, 44), (23, 69), (49, 58))),
    *((a, b, 22_215) for a, b in ((13, 16), (40, 39), (72, 62), (134, 134), (25, 24))),
    *((a, b, 12_558) for a, b in ((26, 31), (15, 13), (22, 22), (14, 18), (50, 52), (18, 18))),
    *((20, 20, 7129), (29, 30, 8740), (18, 17, 32_321), (19, 58, 7129), (13, 38, 7071)),
)
RNA_SEQ = ((91, 606, 20_655), (91, 323, 20_632), (606, 323, 20_684), (45, 183, 20_439))
RNA_SEQ += ((424, 183, 20_657),)


def rows() -> Iterator[Row]:
    # Many of the array studies have a faint signal, while tumours of two organs differ widely.
    for kind, shapes, signal in (("array", ARRAYS, 0.3), ("RNA-Seq", RNA_SEQ, 1.0)):
        with tempfile.TemporaryDirectory() as name:
            folder, datasets = Path(name), []
            for seed, (first, second, genes) in enumerate(shapes):
                samples = first + second
                counts, y = generated_counts(samples, genes, signal, second / samples, seed)
                logs = np.log2(counts + 1).round(4)
                datasets.append(write_cohort(folder, f"shape{seed}", logs, y, "log2"))
            config = {"datasets": datasets, "models": SVMS}
            seconds, peak = run_workflow(folder, "snakemake", config, "summarise", 2)
        data = f"the {len(shapes)} {kind} shapes"
        yield Row("Ten SVMs, 2 cores", data, seconds, interface="snakemake", peak_mb=peak)
