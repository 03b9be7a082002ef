"""Clinical fields, the tuned baselines and reads, through each interface that has them.

Start-up counts, and the workflow gets two cores.
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import SHARED_DATA, Row, generated_counts, time_process
from benchmarks.interfaces import RUN, run_workflow, write_cohort
from invarix.io.reads import split_transcripts

_BASELINES = ["elastic-net", "shrunken-centroids"]
_PYTHON = f"""
import numpy as np
from invarix import cross_predict, read_dataset
from invarix.evaluation.splits import make_splits
from invarix.models.registry import build_classifier
cohort = read_dataset("cohort.csv", "cohort-samples.csv", label="label", scale="counts")
X, y = np.log2(cohort.matrix + 1), cohort.codes
for model in {_BASELINES}:
    cross_predict(build_classifier(model), X, y, make_splits(y, None, 10, 2, 0))
"""
_RSEM_BY_HAND = """
rsem-prepare-reference --bowtie2 -p 2 --transcript-to-gene-map genes.tsv given.fa reference
ls reads | sed -n 's/_R1.fastq.gz//p' | xargs -P 2 -I @ rsem-calculate-expression --bowtie2 \
    --no-bam-output --paired-end reads/@_R1.fastq.gz reads/@_R2.fastq.gz reference @
"""


def rows() -> Iterator[Row]:
    for samples, genes in ((50, 3000), (250, 18_000)):
        with tempfile.TemporaryDirectory() as folder:
            yield from _clinical(Path(folder), samples, genes)
    with tempfile.TemporaryDirectory() as folder:
        yield from _reads(Path(folder))


def _through_each(
    folder: Path, config: dict[str, object], target: str
) -> Iterator[tuple[str, float, float]]:
    for through in RUN:
        yield through, *run_workflow(folder, through, config, target, 2)


def _clinical(folder: Path, samples: int, genes: int) -> Iterator[Row]:
    counts, y = generated_counts(samples, genes, signal=0.5, seed=3)
    entry, data = write_cohort(folder, "cohort", counts, y, "counts"), f"{samples} x {genes:,}"
    random, sheet = np.random.default_rng(0), pd.read_csv(folder / entry["samples"])
    fields = {
        "age": random.normal(55 + 5 * y, 10).round(),
        "sex": random.choice(["f", "m"], samples),
    }
    sheet.assign(**fields).to_csv(folder / entry["samples"], index=False)

    config: dict[str, object] = {
        "datasets": [entry | {"covariates": list(fields)}],
        "models": ["auto"],
    }
    for through, seconds, peak in _through_each(folder, config, "all"):
        yield Row("auto with clinical fields", data, seconds, interface=through, peak_mb=peak)

    job = "Both tuned baselines, 2 x 10"
    seconds, peak = time_process([sys.executable, "-c", _PYTHON], cwd=folder)
    yield Row(job, data, seconds, peak_mb=peak)
    config = {"datasets": [entry], "models": _BASELINES, "cross_validation": {"repeats": 2}}
    for through, seconds, peak in _through_each(folder, config, "evaluate"):
        yield Row(job, data, seconds, interface=through, peak_mb=peak)


def _reads(folder: Path) -> Iterator[Row]:
    (folder / "reads").symlink_to(SHARED_DATA / "reads")
    (transcripts,) = (folder / "reads").glob("*.fa.gz")
    split_transcripts(transcripts, folder / "given.fa", folder / "genes.tsv")
    peer, _ = time_process(["bash", "-ec", _RSEM_BY_HAND], cwd=folder)
    files = {"reads": "reads", "transcripts": str(transcripts), "samples": "reads/metadata.txt"}
    config: dict[str, object] = {"datasets": [{"name": "airway", **files, "label": "treatment"}]}
    job, data = "FASTQ to a normalised table", "4 paired samples"
    for through, seconds, peak in _through_each(folder, config, "normalise"):
        yield Row(job, data, seconds, "RSEM by hand", peer, None, through, peak)
