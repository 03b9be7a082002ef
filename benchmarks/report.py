"""The three jobs that make the report, each as a whole process. They have no peer."""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from invarix.stages import collect

from benchmarks.harness import Row, generated_counts, time_process
from invarix.dataset import Dataset
from invarix.evaluation.held_out import HeldOut
from invarix.evaluation.noise import CONDITIONS
from invarix.models.model_file import to_arrays
from invarix.models.predictors import LinearPredictor
from invarix.models.registry import SVMS

SHAPES = ((79, 12_625), (2_000, 20_684))
FOLDS = REPEATS = 10
TABLES = {"signature": "signatures", "misclassified": "misclassified", "stress": "stress"}


def rows() -> Iterator[Row]:
    for samples, genes in SHAPES:
        with tempfile.TemporaryDirectory() as folder:
            for job, (stage, arguments) in _jobs(Path(folder), samples, genes).items():
                call = f"from invarix.stages.{stage} import run; run(**{arguments!r})"
                seconds, peak = time_process([sys.executable, "-c", call])
                data = f"{samples:,} x {genes:,}, ten models"
                yield Row(job, data, seconds, interface="process", peak_mb=peak)


def _jobs(folder: Path, samples: int, genes: int) -> dict[str, tuple[str, dict]]:
    counts, y = generated_counts(samples, genes)
    sheet = {"sample": [f"s{at}" for at in range(samples)], "label": list(map(str, y))}
    features = [f"g{at}" for at in range(genes)]
    cohort = Dataset.of(
        counts,
        features,
        sheet,
        "counts",
        name="counts",
        normalise="upper-quartile",
        transform="log2",
    )
    dataset, quality, results = (str(folder / name) for name in ("data", "quality", "results"))
    cohort.save(dataset)
    held_out, tables = [], []
    for model in SVMS:
        held_out.append(str(folder / model / "1-10.bin"))
        _generated_result(cohort, model).save(held_out[-1])
        own = {key: str(folder / kind / f"{model}.tsv") for key, kind in TABLES.items()}
        unused = {key: str(folder / key) for key in ("predictions", "model")}
        collect.run(dataset, held_out[-1:], seed=0, **own, **unused)
        tables += own.values()
    drawn = {"dataset": dataset, "held_out": held_out, "tables": tables, "part": results}
    drawn |= {"permutation": [], "confounding": [], "validation": []}
    drawn |= {"folder": "counts", "order": list(SVMS)}
    joined = {"results": [results], "quality": [quality], "page": str(folder / "report.html")}
    joined |= {"order": ["counts"], "models": [{"name": m, "model": m} for m in SVMS], "seed": 0}
    return {
        "Draw the quality figures": ("draw_quality", {"dataset": dataset, "part": quality}),
        "Draw the result figures": ("draw_results", drawn),
        "Assemble report.html": ("report", joined),
    }


def _generated_result(cohort: Dataset, model: str) -> HeldOut:
    """Drawing takes as long for made-up scores as for real ones."""
    random = np.random.default_rng(0)
    samples, genes = cohort.matrix.shape
    predictor = LinearPredictor(np.arange(genes), random.normal(size=(1, genes)), np.zeros(1))
    header, arrays = to_arrays(predictor)
    return HeldOut(
        dataset=cohort.name,
        model={"name": model, "model": model},
        classes=cohort.classes,
        samples=cohort.samples,
        codes=cohort.codes,
        folds=np.tile(np.arange(samples) % FOLDS, (REPEATS, 1)),
        scores=random.normal(2 * cohort.codes - 1, 1, (REPEATS, samples)),
        sizes=np.full((REPEATS, FOLDS), genes),
        selected=np.full(genes, REPEATS * FOLDS),
        details=[],
        stressed=np.tile(cohort.codes.astype(np.int16), (len(CONDITIONS), 1)),
        fitted=header | arrays,
    )
