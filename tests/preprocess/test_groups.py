from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components

from generated_cohorts import cohort
from invarix.sources.load import design
from invarix.spec import DatasetSpec

SUBJECTS = np.arange(48) // 2


def of_subjects(subjects=SUBJECTS, error=3.0, genes=500, **fields):
    """`error` is that of a measurement, against 1 between subjects."""
    random, data = np.random.default_rng(0), cohort(samples=len(subjects), genes=genes)
    values = random.normal(8, 3, genes) + random.normal(size=data.matrix.shape)[subjects]
    sheet = {"label": subjects % 2} | fields
    return replace(
        data,
        matrix=values + random.normal(0, error, values.shape),
        sample_table=data.sample_table | {name: list(map(str, c)) for name, c in sheet.items()},
    )


def assert_grouped(data, expected, **settings):
    groups = np.array(
        design(data, DatasetSpec("a", expression="a.tsv", **settings)).groups or data.samples
    )
    np.testing.assert_array_equal(groups == groups[:, None], expected == expected[:, None])


@pytest.mark.parametrize(
    "name",
    [
        *("case_id", "patid", "patient #", "animal id", "Characteristics[individual]"),
        *("patient id:ch1", "Subject", "bcr_patient_barcode", "characteristics_ch1.2.donor"),
        *("PID", "id_patient", "cases.submitter_id", "twin pair"),
    ],
)
def test_a_field_that_names_subjects_groups_them(name):
    data = of_subjects(**{name: SUBJECTS})
    assert_grouped(data, SUBJECTS)
    assert_grouped(data, np.arange(48), group=None)


def test_a_status_or_a_measurement_is_no_subject():
    fields = {
        "case": SUBJECTS % 2,
        "patient": np.arange(48) % 2,
        "subject": np.array(["healthy", "mild", "healthy", "severe"])[SUBJECTS % 4],
        "patient age": SUBJECTS[::-1] // 2,
    }
    assert_grouped(of_subjects(error=9, **fields), np.arange(48))


def test_a_field_of_any_name_groups_the_samples_that_are_most_alike():
    other = np.roll(SUBJECTS, 1)
    assert_grouped(of_subjects(error=1.5, age=other), np.arange(48))
    assert_grouped(of_subjects(error=1.5, age=other, Proband=SUBJECTS), SUBJECTS)


@pytest.mark.parametrize(
    ("subjects", "error", "genes"),
    [
        (SUBJECTS, 0.7, 500),
        (SUBJECTS, 0.1, 50),
        (np.arange(48) // 6, 0.3, 500),
        (np.append(np.arange(40), [3, 3, 8]), 0.3, 500),
        (np.arange(40), 0.3, 500),
    ],
)
def test_near_copies_are_found_on_any_scale_and_with_missing_values(subjects, error, genes):
    data = of_subjects(subjects, error, genes)
    data.matrix[0] = 2 * data.matrix[0] + 5
    data.matrix[3, :3] = np.nan
    assert_grouped(data, subjects)


def test_a_tight_class_is_no_set_of_copies():
    assert_grouped(of_subjects(np.arange(8) % 2, 0.1), np.arange(8))


@pytest.mark.parametrize("seed", range(20))
def test_groups_are_the_components_of_subjects_and_copies(seed):
    subjects, profiles = np.random.default_rng(seed).integers(25, size=(2, 20))
    data = of_subjects(np.arange(20), who=subjects)
    data = replace(data, matrix=np.column_stack([profiles, np.full(20, np.nan)]))
    links = (subjects == subjects[:, None]) | (profiles == profiles[:, None])
    assert_grouped(data, connected_components(links)[1], group="who")


@pytest.mark.parametrize("name", ["golub_train", "bcr_abl"])
def test_the_bundled_cohorts_have_no_groups(name, request):
    X, labels = request.getfixturevalue(name)
    data = cohort(samples=len(X), genes=X.shape[1])
    data = replace(data, matrix=X, sample_table=data.sample_table | {"label": list(labels)})
    assert design(data, DatasetSpec(name, bundled=name)).groups is None
