import numpy as np
import pytest

from invarix.dataset import Dataset
from invarix.errors import InputError
from invarix.evaluation.covariates import RidgeLogistic, covariate_rows, subgroup_rows
from invarix.evaluation.cross_validation import task_of
from invarix.evaluation.fold_work import FoldWork
from invarix.evaluation.splits import assign_folds
from invarix.models.learner import Task
from invarix.models.registry import ModelSpec, build_learner
from invarix.preprocess.covariates import MISSING, covariates_of, read_covariate
from invarix.preprocess.normalise import Preprocessing

AGES = [23, 35.5, 41, 47, 52, 58, 66, 89]


@pytest.mark.parametrize(
    "cells",
    [
        "23|35.5|41|47|52|58|66|89|",
        " 23|35,5|41|47|52|58|66|89|NA",
        "23 years|35.5 y|41yrs|47 Years|52|58 years old|66|>89|unknown",
        "23.0|3.55e1|41|47|52|58|66|89+|-",
        "23|35.5|41|47|52|58|66|89|999",
        "23|35.5|41|47|52|58|66|89|-9",
        "23|35.5|41|47|52|58|66|89|[Not Available]",
    ],
)
def test_numbers_as_people_save_them(cells):
    age = read_covariate("age", cells.split("|"))
    np.testing.assert_array_equal(age.values[:, 0], [*AGES, np.nan])
    assert age.subgroups == ["up to 47"] * 4 + ["over 47"] * 4 + [MISSING]


@pytest.mark.parametrize(
    ("cells", "subgroups"),
    [
        ("male|M|Female|male |f|n/a", "male|male|Female|male|Female|(missing)"),
        ("+|-|+|", "+|-|+|(missing)"),
        ("none|drug|-|unknown", "none|drug|(missing)|(missing)"),
        ("<40|>=40|<40", "<40|>=40|<40"),
        ("1|2a|2b|3", "1|2a|2b|3"),
        ("1|2.0|2|.", "1|2|2|(missing)"),
        ("A|B|AB|O", "A|B|AB|O"),
    ],
)
def test_categories_as_people_save_them(cells, subgroups):
    field = read_covariate("field", cells.split("|"))
    assert field.subgroups == subgroups.split("|")
    assert np.isnan(field.values).all(axis=1).tolist() == [s == MISSING for s in field.subgroups]


def test_a_code_for_no_value_is_a_value_among_its_like():
    cells = ["1,250.5", "999", "800", "640", "710", "1100", "905"]
    assert read_covariate("cd4", cells).values[:2, 0].tolist() == [1250.5, 999]


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ("23|35|41|47|52|58|66|forty", "also 'forty'"),
        ("23 y|35 y|41 y|47 y|52 y|58 y|66 y|8 months", "mixes units"),
        ("1,250|800|640", "thousands or decimals"),
        ("1.250|800|640", "thousands or decimals"),
        ("1.2.2020|3|4", "no number"),
        ("male|Male||", "does not vary"),
        ("||NA", "does not vary"),
        ("Pa|Pb|Pc|Pd|Pe|Pf|Pg|Ph", "8 different values"),
    ],
)
def test_an_ambiguous_field_is_refused(cells, cause):
    with pytest.raises(InputError, match=cause):
        read_covariate("field", cells.split("|"))


def test_the_regression_is_that_of_scikit_learn():
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    random = np.random.default_rng(0)
    y = np.arange(60) < 15
    X = np.c_[random.normal(50, 9, 60) + 8 * y, y, random.normal(size=60), np.full(60, 0.1)]
    (ours,) = RidgeLogistic().fit_predictors(Task.from_labels(X, y), [np.arange(60)])
    peer = make_pipeline(StandardScaler(), LogisticRegression(class_weight="balanced", tol=1e-10))
    np.testing.assert_allclose(ours.scores(X), peer.fit(X, y).decision_function(X), atol=1e-5)


def compared(in_genes, in_age, classes=2, size=120, echo=0, **facts):
    """With `echo`, genes follow age and know nothing more of the class."""
    random = np.random.default_rng(0)
    codes = np.arange(size) % classes
    age = random.normal(size=size) + in_age * codes
    X = random.normal(8, 1, (size, 400))
    X[:, :10] += (in_genes * codes + echo * age)[:, None]
    samples = {
        "sample": [f"s{at}" for at in range(size)],
        "label": ["abc"[code] for code in codes],
        "Age": ["" if at == 7 else f"{50 + 10 * years:.0f}" for at, years in enumerate(age)],
        "sex": random.choice(["F", "M"], size).tolist(),
    }
    dataset = Dataset.of(X, [f"g{at}" for at in range(400)], samples, "log2", **facts)
    folds, model = assign_folds(codes, None, 5, 2, 0), ModelSpec.of("auto")
    result = FoldWork(dataset, model, folds, 0, False).cross_validate()
    fields, task = covariates_of(dataset, ["age", "sex"]), task_of(dataset, Preprocessing("log2"))
    rows = covariate_rows(fields, build_learner(model), task, result)
    return {row["inputs"]: row for row in rows}, list(subgroup_rows(fields, result)), result


@pytest.mark.parametrize("classes", [2, 3])
def test_expression_that_knows_more_than_the_fields_is_shown_to_add(classes):
    rows, _, result = compared(in_genes=1.5, in_age=0.5, classes=classes)
    assert rows["both"]["p_value"] < 0.05 and rows["both"]["gain_low"] > 0
    assert rows["expression"]["auc"] == pytest.approx(result.summary()["auc"])


def test_expression_that_only_echoes_a_field_adds_nothing():
    rows, _, _ = compared(in_genes=0, in_age=2, echo=1)
    assert rows["expression"]["auc_low"] > 0.6
    assert rows["both"]["gain_low"] < 0 < rows["both"]["gain_high"]


def test_noise_in_the_genes_does_not_drown_the_fields():
    rows, _, _ = compared(in_genes=0, in_age=2.5)
    assert rows["expression"]["auc"] < 0.65
    assert rows["both"]["auc"] > rows["fields"]["auc"] - 0.02 > 0.9


def test_all_three_are_called_at_the_operating_point():
    rows, _, _ = compared(0.6, 0.6, positive="b", operating_point={"sensitivity": 0.95})
    assert all(row["sensitivity"] > 0.9 > 0.7 > row["specificity"] for row in rows.values())


def test_subgroups_divide_the_same_calls():
    _, rows, result = compared(0.7, 0.5, positive="b")
    for field in ("age", "sex"):
        own = [row for row in rows if row["field"] == field and row["positives"]]
        found = np.average([r["sensitivity"] for r in own], weights=[r["positives"] for r in own])
        assert found == pytest.approx((result.predicted[:, result.codes == 1] == 1).mean())
    (alone,) = (row for row in rows if row["subgroup"] == MISSING)
    assert (alone["samples"], alone["balanced_accuracy"]) == (1, None)


@pytest.mark.parametrize("name", ["age", "bmi"])
def test_counts_of_studies_whose_sheets_differ(name):
    random, at = np.random.default_rng(0), np.arange(90)
    codes, studies = at % 2, at // 30
    years = [str(year) for year in random.integers(20, 40, 90) + 25 * codes]
    samples = {"sample": list(map(str, at)), "label": list(map(str, codes))}
    samples["study"] = list(map(str, studies))
    for field, own in {"age": studies < 2, "Age": studies == 2, "bmi": studies == 0}.items():
        samples[field] = np.where(own, years, "").tolist()
    X = random.poisson(np.geomspace(0.1, 500, 200), (90, 200)).astype(float)
    dataset = Dataset.of(X, [f"g{gene}" for gene in range(200)], samples, "counts")
    model = ModelSpec.of("auto")
    result = FoldWork(dataset, model, studies[None], 0, False).cross_validate()
    task = task_of(dataset, Preprocessing.of(dataset))
    rows = covariate_rows(covariates_of(dataset, [name]), build_learner(model), task, result)
    # A field of one study alone is never both trained on and tested.
    assert rows[0]["balanced_accuracy"] == {"age": 1, "bmi": 0.5}[name]


def test_the_label_is_no_covariate():
    samples = {"sample": ["x", "y"], "label": ["a", "b"], "class": ["A", "b"]}
    dataset = Dataset.of(np.eye(2), ["g", "h"], samples)
    with pytest.raises(InputError, match="is the label"):
        covariates_of(dataset, ["class"])
    with pytest.raises(InputError, match="no field 'age' for `covariates:`"):
        covariates_of(dataset, ["age"])
