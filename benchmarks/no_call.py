"""How much junk gets `no call`, and how many real samples do, on the cohorts of many laboratories.

Run with `python -m benchmarks.no_call`. It needs the reference data.

Within a cohort, each third of the samples is held out in turn, and is given as it is and made
into each kind of junk. Across laboratories, every cohort's model meets every other single-channel
cohort of its task, as in validation. Shares are averaged over cohorts or pairs of cohorts.
"""

import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import SHARED_DATA
from benchmarks.transfer_tasks import FOLDER, index
from invarix.arrays import Floats
from invarix.dataset import Dataset
from invarix.evaluation.cross_validation import fit_folds, task_of
from invarix.evaluation.metrics import rates
from invarix.evaluation.splits import make_splits
from invarix.models.company import evidence_of_order
from invarix.models.portable import PortableModel, preprocessing_for
from invarix.models.predict import Prediction, predict
from invarix.models.registry import build_learner
from invarix.models.typical import spaced
from invarix.preprocess.genes import on_shared_genes
from invarix.preprocess.impute import filled, gene_means
from invarix.preprocess.normalise import Preprocessing, per_million
from invarix.preprocess.rma.frozen import probe_sets_of, summarise_path
from invarix.sources.load import load_dataset
from invarix.spec import DatasetSpec

PANEL = {"model": "auto", "max_genes": 20}
PANEL_ALONE = "20 genes, and no others in the file"
PANEL_SINGLY = "the same, with one sample to a file"
MODELS = {"auto": "auto", "20 genes": PANEL, "svm-l2-none": "svm-l2-none"}
RANDOM = np.random.default_rng(0)
EVIDENCE: dict[str, list[Floats]] = defaultdict(list)


def z_scores(values: Floats, cohort: Dataset) -> Floats:
    """Of the logarithms, against the whole cohort."""
    steps = Preprocessing.of(cohort)
    everyone = steps.apply(cohort.matrix)
    means = gene_means(everyone)
    spreads = np.sqrt(gene_means((everyone - means) ** 2))
    return (steps.apply(values) - means) / np.where(spreads > 0, spreads, 1)


def log10(values: Floats, cohort: Dataset) -> Floats:
    return values * np.log10(2) if cohort.scale == "log2" else np.log10(np.maximum(values, 0) + 1)


def tpm(counts: Floats, _: Dataset) -> Floats:
    """The cohorts come without gene lengths, so these are drawn, with a human gene's spread."""
    return per_million(counts / RANDOM.lognormal(0, 0.8, counts.shape[1])).round(2)


JUNK: dict[str, Callable[[Floats, Dataset], Floats]] = {
    "all zero": lambda values, _: np.zeros_like(values),
    "shuffled genes": lambda values, _: RANDOM.permuted(values, axis=1),
    "ids slipped by a row": lambda values, _: np.roll(values, 1, axis=1),
    "z-scores of each gene": z_scores,
    "log10": log10,
    "1% of the reads": lambda counts, _: RANDOM.binomial(counts.astype(int), 0.01).astype(float),
    "TPM for counts": tpm,
}


def is_junk(kind: str, cohort: Dataset, model: PortableModel) -> bool:
    if kind == "log10":
        return not model.tolerance.any_scale
    return cohort.scale == "counts" or kind not in ("1% of the reads", "TPM for counts")


@cache
def cohort_of(task: str, name: str) -> Dataset:
    stem = FOLDER / task / name
    symbols = Path(f"{stem}.symbols.tsv")
    spec = DatasetSpec(
        name,
        expression=f"{stem}.tsv.gz",
        samples=f"{stem}.samples.tsv",
        label="label",
        scale=index()["scale"][task, name],
        symbols=str(symbols) if symbols.exists() else None,
    )
    return load_dataset(spec)


def two_colour(task: str, name: str) -> bool:
    return "two-colour" in index()["platform"][task, name]


def trained(dataset: Dataset) -> dict[str, PortableModel]:
    models = {title: fitted(dataset, entry) for title, entry in MODELS.items()}
    return models | dict.fromkeys((PANEL_ALONE, PANEL_SINGLY), models["20 genes"])


def fitted(dataset: Dataset, entry: object) -> PortableModel:
    """Its held-out scores come from two halves, which is quick and errs on the low side."""
    task = task_of(dataset, preprocessing_for(dataset, entry))
    trains, tests = zip(*make_splits(dataset.codes, dataset.groups, 2, 1, 0), strict=True)
    *halves, whole = fit_folds(build_learner(entry), task, [*trains, np.arange(len(task.X))])
    scores = [half.scores(task.X[test]) for half, test in zip(halves, tests, strict=True)]
    return PortableModel.build(dataset, entry, whole, np.concatenate(scores), np.concatenate(tests))


def on_genes(dataset: Dataset, genes: list[str]) -> Dataset:
    return dataset.take_features([dataset.features.index(gene) for gene in genes])


def given(name: str, model: PortableModel, dataset: Dataset) -> list[Prediction]:
    """Of each file. Four samples stand for all, where each has a file of its own."""
    files = [dataset if name in MODELS else on_genes(dataset, model.genes)]
    if name == PANEL_SINGLY:
        rows = spaced(np.arange(len(dataset.samples)), 4).tolist()
        files = [files[0].take_samples([row]) for row in rows]
    return [predict(model, replace(own, scale="unstated")) for own in files]


def note_evidence(row: str, model: PortableModel, dataset: Dataset) -> None:
    typical = model.typical["signature"]
    values = on_genes(dataset, typical.genes).matrix
    EVIDENCE[row].append(evidence_of_order(filled(values, typical.levels), typical.ranks))


Found = tuple[str, str, list[Prediction]]  # the row, the model's name, and the samples' fate


def within_cohorts() -> Iterator[Found]:
    for task, name in index().index:
        cohort, kind_of_array = cohort_of(task, name), ", two-colour" * two_colour(task, name)
        for train, test in make_splits(cohort.codes, cohort.groups, 3, 1, 0):
            training, held_out = cohort.take_samples(train), cohort.take_samples(test)
            junk: dict[str, Dataset] = {}
            for title, model in trained(training).items():
                yield "held-out samples", title, given(title, model, held_out)
                for kind in (kind for kind in JUNK if is_junk(kind, cohort, model)):
                    if kind not in junk:
                        junk[kind] = replace(held_out, matrix=JUNK[kind](held_out.matrix, cohort))
                    yield f"junk: {kind}{kind_of_array}", title, given(title, model, junk[kind])
                if title == PANEL_ALONE:
                    note_evidence("held-out samples", model, held_out)
                    note_evidence("shuffled genes", model, junk["shuffled genes"])


def across_laboratories() -> Iterator[Found]:
    for task in index().index.unique("task"):
        for first, second in permutations(index().loc[task].index, 2):
            if two_colour(task, second):
                continue
            (train, test), _ = on_shared_genes([cohort_of(task, first), cohort_of(task, second)])
            test = replace(test, feature_table=train.feature_table)
            for title, model in trained(train).items():
                if model.tolerance.any_scale or train.scale == test.scale:
                    found = given(title, model, test)
                    yield "other laboratories", title, found
                    if title in MODELS:
                        merit = rates(test.codes, found[0].scores)["balanced_accuracy"]
                        if merit > 1 / len(test.classes) + 0.05:
                            yield "other laboratories, where calls beat guessing", title, found
                    elif title == PANEL_ALONE:
                        note_evidence("other laboratories", model, test)


def noise_arrays(count: int = 20) -> Iterator[Found]:
    """CEL files of random intensities, given to models of six real arrays of brain."""
    folder = SHARED_DATA / "affy" / "gse12654_u95av2"
    layout = next((folder / "layout").iterdir())
    files = {"cel": folder / "cel", "samples": folder / "labels.tsv", "layout": layout}
    cohort = load_dataset(
        DatasetSpec("brain", label="class", **{k: str(v) for k, v in files.items()})
    )
    side = int(cohort.frozen["chip_shape"][0])
    header = (
        f"[CEL]\nVersion=3\n\n[HEADER]\nCols={side}\nRows={side}\n"
        "DatHeader=[0..46160] \x14 HG_U95Av2.1sq \x14\n\n[INTENSITY]\n"
        f"NumberCells={side**2}\nCellHeader=X\tY\tMEAN\tSTDV\tNPIXELS\n"
    )
    y, x = np.divmod(np.arange(side**2), side)
    with tempfile.TemporaryDirectory() as noise:
        for number in range(count):
            cells = pd.DataFrame({"x": x, "y": y, "mean": RANDOM.lognormal(5, 1, side**2).round(1)})
            text = cells.assign(sd=1, pixels=25).to_csv(sep="\t", header=False, index=False)
            Path(noise, f"{number}.CEL").write_text(f"{header}{text}\n[MASKS]\nNumberCells=0\n")
        samples, values = summarise_path(Path(noise), cohort.frozen)
    arrays = Dataset.of(values, probe_sets_of(cohort.frozen), samples)
    for title, model in trained(cohort).items():
        if title in MODELS:  # an array always has the other genes
            yield "junk: CEL files of noise", title, given(title, model, arrays)


def main() -> None:
    shares = defaultdict(list)
    for part in (within_cohorts, across_laboratories, noise_arrays):
        for row, title, found in part():
            shares["no call", row, title].append(np.mean([~own.called for own in found]))
            unsure = np.isnan([own.probabilities for own in found])
            shares["no probability", row, title].append(unsure.mean())
    percent = pd.Series({key: 100 * np.mean(values) for key, values in shares.items()})
    for outcome in ("no call", "no probability"):
        table = percent[outcome].unstack()[[*MODELS, PANEL_ALONE, PANEL_SINGLY]]
        print(f"Per cent with {outcome}\n{table.to_string(float_format='%.1f', na_rep='')}\n")
    limit = np.quantile(np.concatenate(EVIDENCE["shuffled genes"]), 0.95)
    print("Per cent refused by a limit on one sample's likelihood ratio, of 20 genes")
    for row, parts in EVIDENCE.items():
        print(f"{row}: {100 * np.mean([np.mean(part < limit) for part in parts]):.1f}")


if __name__ == "__main__":
    main()
