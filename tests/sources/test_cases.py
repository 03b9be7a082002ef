"""Files as people bring them. Each folder of tests/cases has its result in expected.txt."""

from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from generated_cohorts import save_model
from invarix.errors import InputError
from invarix.jobs.config import check_readable
from invarix.models.predict import predict_files
from public_files import load

CASES = Path(__file__).parents[1] / "cases"
GENES = [f"G{number:03}" for number in range(1, 61)]
# The number of features, and words that the notes must have.
READ = {
    "cbioportal-clinical-header": (60, ""),
    "clinical-columns-as-genes": (
        60,
        "'overall_survival', 'age_at_diagnosis', 'overall_survival_m",
    ),
    "ct-undetermined": (20, "'Undetermined' as missing"),
    "genomestudio-column-suffixes": (60, "'AVG_Signal'"),
    "long-table": (20, "long format"),
    "nanostring-attribute-rows": (60, "'Lane ID', 'Binding Density'"),
    "nanostring-code-class-as-id": (60, "'Code.Class'"),
    "packed-geo-characteristics": (60, ""),
    "r-mangled-sample-ids": (60, "'X1.a' to '1-a'"),
    "row-numbers-as-gene-ids": (30, ""),
    "sdrf-repeated-columns": (60, ""),
    "series-matrix-on-disk": (60, ""),
    "sheet-lists-more-samples": (60, "Kept the 12 of 15"),
    "sheet-row-per-lane": (60, ""),
    "soft-carriage-return-in-field": (60, ""),
    "tcga-barcode-vs-patient": (60, "'TCGA-ZZ-0000-01A-11R-Z000-07' to 'TCGA-ZZ-0000'"),
    "two-row-header-reads-pvalues": (60, "'VALUE'"),
}
# What the message must say, and what it must not.
REFUSED = {
    "config-no-break-space": ("config.yaml, line 5.*no-break space after 'scale:'", "tab"),
    "config-windows-1252": ("config.yaml.*Windows-1252", "codec"),
    "ct-999-wrong-advice": ("999", "scale: linear"),
    "no-gene-ids": ("no column of gene ids", "has no sample"),
    "soft-without-samples": ("holds no samples", "index"),
}
PREDICTED = {
    "predict-all-zero-sample": ("new.tsv", ["healthy", "ill", "healthy", "no call"]),
    "predict-empty-annotation-columns": ("new.tsv", ["healthy", "ill"] * 2),
    "predict-long-table": ("new.tsv", ["healthy", "ill"] * 2),
    "predict-pvalues-as-samples": ("new.tsv", ["healthy", "ill"] * 2),
    "predict-tpm-to-counts-model": ("new.tsv", ["no call"] * 4),
    "predict-unpacked-soft": ("GSE900001_family.soft", ["healthy", "ill"] * 2),
    "row-numbers-as-gene-ids": ("new.csv", ["healthy", "ill"] * 3),
}
TESTED_SINGLY = {
    "linear-ratios-wrong-advice",
    "placeholder-label-becomes-class",
    "series-matrix-as-sheet",
    "subject-column-missed",
    "unannotated-probes-become-genes",
}


@pytest.fixture
def dataset_of(tmp_path, monkeypatch):
    def dataset_of(case):
        monkeypatch.chdir(CASES / case)
        check_readable(config := Path("config.yaml"))
        (entry,) = yaml.safe_load(config.read_text())["datasets"]
        return load(entry, tmp_path, CASES / case / "mirror")

    return dataset_of


def test_every_case_is_tested():
    assert {*READ, *REFUSED, *PREDICTED, *TESTED_SINGLY} == {case.name for case in CASES.iterdir()}


@pytest.mark.parametrize("case", READ)
def test_is_read(dataset_of, case):
    dataset, (count, said) = dataset_of(case), READ[case]
    assert dataset.features == GENES[:count]
    assert list(Counter(dataset.labels).values()) == [6, 6]
    assert dataset.labels[::2] == dataset.labels[:1] * 6
    assert said in " ".join(dataset.notes)
    # The cases share three tables: of counts, of their logarithms, and of Ct values.
    starts = [[301, 792], [8.23, 9.63], [29.77, 28.37]]
    assert any(np.allclose(dataset.matrix[:2, 0], start, 0.002) for start in starts)


@pytest.mark.parametrize("case", REFUSED)
def test_is_refused(dataset_of, case):
    with pytest.raises(InputError, match=REFUSED[case][0]) as caught:
        dataset_of(case)
    assert REFUSED[case][1] not in str(caught.value)


@pytest.mark.parametrize("case", PREDICTED)
def test_is_predicted(dataset_of, tmp_path, case):
    file, expected = PREDICTED[case]
    save_model(tmp_path / "model.json", dataset_of(case), "svm-l2-none")
    predict_files(tmp_path / "model.json", [Path(file)], tmp_path / "calls.tsv")
    calls = pd.read_csv(tmp_path / "calls.tsv", sep="\t")
    assert list(calls["predicted"]) == expected
    assert "soft" in case or list(calls["sample"][:2]) == ["N1", "N2"]


@pytest.mark.parametrize("case", [case for case in READ if not (CASES / case / "mirror").exists()])
def test_the_training_file_is_predicted(dataset_of, tmp_path, case):
    dataset = dataset_of(case)
    save_model(tmp_path / "model.json", dataset, "svm-l2-none")
    (entry,) = yaml.safe_load(Path("config.yaml").read_text())["datasets"]
    predict_files(tmp_path / "model.json", [Path(entry["expression"])], tmp_path / "calls.tsv")
    assert list(pd.read_csv(tmp_path / "calls.tsv", sep="\t")["predicted"]) == dataset.labels


def test_ratios_around_one_are_linear(dataset_of):
    dataset = dataset_of("linear-ratios-wrong-advice")
    assert (dataset.scale, dataset.transform, dataset.matrix.shape) == ("linear", "log2", (12, 60))


def test_placeholders_are_no_class(dataset_of):
    dataset = dataset_of("placeholder-label-becomes-class")
    assert Counter(dataset.labels) == {"healthy": 4, "ill": 5}
    assert "'S03', 'S06', 'S09'" in dataset.notes[0]


def test_a_series_matrix_labels_counts(dataset_of):
    dataset = dataset_of("series-matrix-as-sheet")
    assert dataset.labels == ["healthy", "ill"] * 6 and dataset.matrix.shape == (12, 60)


def test_a_subjects_samples_share_a_group(dataset_of):
    groups = dataset_of("subject-column-missed").groups
    assert groups[::2] == groups[1::2] and len(set(groups)) == 12


def test_probes_without_a_gene_make_none(dataset_of):
    features = dataset_of("unannotated-probes-become-genes").features
    assert len(features) == 18 and all(gene.startswith("SYM") for gene in features)


def test_packed_characteristics_are_fields(dataset_of):
    assert set(dataset_of("packed-geo-characteristics").sample_table["sex"]) == {"F", "M"}
