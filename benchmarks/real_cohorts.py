"""What the checks say of real cohorts: they must raise no false alarm, and make no false group.

Run with `python -m benchmarks.real_cohorts`. Each cohort is read with default settings, and `auto`
goes through the workflow's own 10 x 10 cross-validation.
"""

import csv
from collections.abc import Iterator

from benchmarks.coverage import cross_validated
from benchmarks.harness import SHARED_DATA
from invarix.dataset import Dataset
from invarix.evaluation.confounding import confounding_rows
from invarix.models.registry import ModelSpec
from invarix.preprocess.quality import Quality
from invarix.sources.load import load_dataset
from invarix.spec import DatasetSpec

LINEAR = ("singh", "welsh", "shipp", "borovecki", "aml_gse2191")
COLUMNS = (
    *("cohort", "samples", "groups", "sets of copies", "flagged", "tracks the class"),
    *("balanced accuracy", "verdict"),
)


def specs() -> Iterator[DatasetSpec]:
    def spec(name: str, values: str, sheet: str, scale: str) -> DatasetSpec:
        files = {"expression": f"{SHARED_DATA}/{values}", "samples": f"{SHARED_DATA}/{sheet}"}
        return DatasetSpec(name, label="label", scale=scale, check_scale=False, **files)

    for name in sorted(folder.name for folder in (SHARED_DATA / "matrices").iterdir()):
        scale = "linear" if name in LINEAR else "log2"
        yield spec(
            name, f"matrices/{name}/expression.tsv.gz", f"matrices/{name}/samples.tsv", scale
        )
    with open(SHARED_DATA / "transfer" / "INDEX.tsv") as index:
        for row in csv.DictReader(index, dialect="excel-tab"):
            name = f"{row['task']}/{row['cohort']}"
            yield spec(
                name, f"transfer/{name}.tsv.gz", f"transfer/{name}.samples.tsv", row["scale"]
            )


def findings(cohort: Dataset) -> list[object]:
    quality = Quality.of(cohort)
    checks = confounding_rows(cohort, quality, seed=0)
    row = cross_validated(cohort, ModelSpec.of("auto"), seed=0).judged_summary(checks)
    rates = (row[f"balanced_accuracy{end}"] for end in ("", "_low", "_high"))
    return [
        *(cohort.name, len(cohort.samples), len(set(cohort.groups or cohort.samples))),
        len(cohort.copies),
        sum(bool(sample["flags"]) for sample in quality.rows(cohort)),
        ", ".join(check["field"] for check in checks if check.get("tracks_class") == "yes"),
        "{:.2f} ({:.2f} to {:.2f})".format(*rates),
        row["verdict"],
    ]


if __name__ == "__main__":
    print("| " + " | ".join(COLUMNS) + " |\n" + "|---" * len(COLUMNS) + "|")
    for spec in specs():
        print("| " + " | ".join(map(str, findings(load_dataset(spec)))) + " |", flush=True)
