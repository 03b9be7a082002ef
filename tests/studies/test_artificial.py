from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.svm import SVC

from invarix.errors import InputError
from invarix.jobs.config import complete_config
from invarix.jobs.papers import job_grids, whole_grid
from invarix.studies.artificial_experiment import (
    READINGS,
    Cell,
    Condition,
    Grid,
    plan,
    run_grid,
    run_reading,
    write_cells,
)
from invarix.studies.artificial_page import (
    broken_guarantees,
    compare_with_paper,
    estimate,
    write_study,
)
from pipeline.project import Project


def settings(**changes):
    return whole_grid(complete_config({"artificial_study": changes})["artificial_study"], seed=0)


def results(**changes):
    return pd.DataFrame(run_grid(Grid(**settings(**changes))))


@pytest.fixture(scope="module")
def noisy():
    return results(distances=[4], repeats=2)


def test_the_default_jobs_cover_the_papers_grid():
    grids = [Grid(**grid) for grid in job_grids(settings()).values()]
    counts = pd.Series(
        condition.setting
        for grid in grids
        for *_, conditions in plan(grid)
        for condition in conditions
        for _ in grid.models
    ).value_counts()
    assert counts.to_dict() == {"clean": 12_300, "sample": 9_000, "class": 9_000}
    assert grids[0].distances == [tenths / 10 for tenths in range(10, 51)]


def test_a_cell_follows_the_papers_distribution():
    cell = Cell.draw(0, 10, 3, 1, 20_000)
    for X in (cell.train, cell.test):
        negative, positive = X[cell.codes == 0], X[cell.codes == 1]
        assert np.linalg.norm(positive.mean(0) - negative.mean(0)) == pytest.approx(3, abs=0.04)
        np.testing.assert_allclose(np.cov(positive.T), np.eye(10), atol=0.04)
    assert abs(np.corrcoef(cell.train[:999, 0], cell.test[:999, 0])[0, 1]) < 0.1


def test_noise_is_drawn_per_sample_or_per_class_and_set():
    cell = Cell.draw(0, 3, 4, 1, 5)

    def offsets(setting):
        train, test = Condition(setting, "shift", 2).distort(cell)
        return [set(change.round(9).ravel()) for change in (train - cell.train, test - cell.test)]

    train, test = offsets("sample")
    assert train == {0} and len(test) == 10
    train, test = offsets("class")
    assert len(train) == len(test) == 2 and not train & test


def test_a_wider_grid_keeps_the_old_cells(noisy):
    narrow = results(
        dimensions=[10],
        distances={"from": 4.0, "to": 4.0},
        repeats=1,
        strengths=[3.0],
        noises=["affine"],
        models=["svm-l1-none"],
    )
    assert len(narrow.astype({"p": int}).merge(noisy)) == len(narrow) == 3


def test_invariant_classes_are_exactly_unmoved_by_sample_wise_noise(noisy):
    assert broken_guarantees(noisy) == (9 * 2 * 3 * 2, 0)
    damaged = noisy.copy()
    row = damaged.query("setting == 'sample' and noise == 'shift' and model == 'svm-l1-shift'")
    damaged.loc[row.index[0], "accuracy"] -= 0.01
    assert broken_guarantees(damaged)[1] == 1


def test_the_standard_svm_scores_as_libsvm_does(noisy):
    for row in noisy.query(
        "setting == 'sample' and model == 'svm-l2-none' and p == 1"
    ).itertuples():
        cell = Cell.draw(0, row.n, row.d, row.repeat, 50)
        train, test = Condition(row.setting, row.noise, row.p).distort(cell)
        peer = SVC(kernel="linear", tol=1e-7).fit(train, cell.codes)
        assert row.accuracy == pytest.approx(peer.score(test, cell.codes), abs=0.0101)


def test_our_figures_agree_with_the_papers():
    """On a third of the distances. No figure may be off by 3.5 errors, and few by two."""
    ours = results(dimensions=[2, 100], distances={"from": 1.05, "to": 5, "step": 0.3})
    z = np.abs([row.z for row in compare_with_paper(ours)])
    assert len(z) == 24 and z.max() < 3.5 and (z > 2).sum() <= 4


def test_errors_count_repeats_and_not_rows():
    rows = pd.DataFrame({"d": 4, "repeat": np.repeat(range(10), 12)})
    rows["points"] = rows["repeat"]
    error = np.std(range(10), ddof=1) / np.sqrt(10)
    assert estimate(rows, paper=0) == pytest.approx((4.5, error, 4.5 / (error * np.sqrt(2))))


def test_the_first_reading_is_the_study_itself_and_the_others_differ(noisy):
    grid = replace(Grid(**settings(repeats=2)), dimensions=[10])
    tables = [pd.DataFrame(run_reading(reading, grid)) for reading in READINGS.values()]
    assert len(tables[0].merge(noisy)) == len(tables[0]) == 2 * 4 * 4 * 6
    assert len({tuple(table["accuracy"]) for table in tables}) == len(READINGS)


@pytest.mark.parametrize(
    "changes, message",
    [
        ({"distances": {"from": 6}}, "distances"),
        ({"dimensions": [1]}, "dimensions"),
        ({"strength": [1]}, "strengths"),
        ({"models": ["knn-3"]}, "ten SVMs"),
    ],
)
def test_a_bad_grid_is_refused(changes, message):
    with pytest.raises(InputError, match=message):
        settings(**changes)


@pytest.mark.parametrize("model", ["svm-l2-none", "svm-l1-shift"])
def test_the_smallest_grid_gets_a_page(tmp_path, model):
    smallest = {"dimensions": [2], "distances": [1], "repeats": 1, "models": [model]}
    smallest |= {"noises": ["shift"], "strengths": [1]}
    grid = Grid(**settings(**smallest))
    write_cells(grid, tmp_path / "part.tsv")
    write_study([tmp_path / "part.tsv"], grid, tmp_path)
    assert (tmp_path / "report.html").read_text().count("<img") == 4


@pytest.mark.workflow
def test_the_targets_write_tables_figures_and_a_page(tmp_path):
    study = {"dimensions": [2], "distances": [1, 4], "repeats": 6, "strengths": [0, 1]}
    project = Project.create(tmp_path, artificial_study=study | {"reading_repeats": 2})
    project.run("artificial_study", "artificial_readings")
    folder = project.results / "artificial_study"
    written = pd.read_csv(folder / "accuracy.tsv", sep="\t")
    assert " ".join(written) == "setting noise p n d repeat model accuracy"
    assert len(written.merge(results(**study))) == len(written) == 6 * 10 * (2 + 20)
    assert len(pd.read_csv(folder / "paper_comparison.tsv", sep="\t")) == 12
    assert len(pd.read_csv(folder / "readings.tsv", sep="\t")) == 8 * len(READINGS)
    assert "Every guarantee holds" in (folder / "report.html").read_text()
    project.config["artificial_study"]["dimensions"] = [2, 3]
    assert project.jobs("artificial_study")["artificial_cells"] == 2
