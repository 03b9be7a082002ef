"""Junk gets no call, and a real sample from elsewhere gets no probability."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from affy_files import SIDE, intensities, text_cdf, text_cel
from generated_cohorts import cohort, save_model, table_of
from invarix.models.company import evidence_of_order
from invarix.models.model_file import read_model
from invarix.sources.load import load_dataset
from invarix.spec import DatasetSpec

PANEL = {"model": "auto", "max_genes": 20}
MODELS = ["auto", PANEL, "svm-l2-none"]
RANDOM = np.random.default_rng(0)
GENES = 1500


def libraries(seed, samples=40):
    """Counts of about two million reads, many genes of which are barely seen."""
    logs = cohort(seed=seed, samples=samples, genes=GENES).matrix
    means = 2 ** (logs + np.random.default_rng(7).normal(-1, 2.5, GENES))
    counts = np.random.default_rng(seed).poisson(means).astype(float)
    return cohort(samples=samples, genes=GENES, scale="counts", matrix=counts, normalise="cpm")


def z_scores(table):
    return table.sub(table.mean(axis=1), axis=0).div(table.std(axis=1), axis=0)


def per_million(table):
    return table / table.sum() * 1e6


@pytest.fixture(scope="module")
def models(tmp_path_factory, bcr_abl):
    """Paths of models, and their held-out samples, by scale."""
    values, labels = bcr_abl[0][:, ::6], bcr_abl[1]
    arrays = cohort(samples=79, genes=values.shape[1], matrix=values)
    arrays = replace(arrays, sample_table=arrays.sample_table | {"label": list(map(str, labels))})
    cohorts = {
        "log2": (arrays.take_samples(range(0, 79, 2)), arrays.take_samples(range(1, 79, 2))),
        "counts": (libraries(0), libraries(1)),
    }
    folder, found = tmp_path_factory.mktemp("models"), {}
    for scale, (train, test) in cohorts.items():
        for model in MODELS:
            save_model(path := folder / f"{len(found)}.json", train, model)
            found[scale, str(model)] = path, table_of(test)
    return found


JUNK = {
    "all zero": ("counts", lambda table: 0 * table, "all its values are 0"),
    "shuffled": ("log2", lambda table: table.apply(lambda x: RANDOM.permutation(x)), "unrelated"),
    "z-scores": ("log2", z_scores, "z-scores|another scale"),
    "1% depth": (
        "counts",
        lambda table: table.apply(lambda x: RANDOM.binomial(x.astype(int), 0.01)),
        "reads",
    ),
    "TPM": (
        "counts",
        lambda table: per_million(table.div(RANDOM.lognormal(0, 0.8, GENES), axis=0)),
        "TPM",
    ),
}


@pytest.mark.parametrize("model", MODELS, ids=str)
@pytest.mark.parametrize("kind", JUNK)
def test_junk_gets_a_score_and_a_reason_but_no_call(kind, model, models, predict):
    scale, spoil, reason = JUNK[kind]
    path, table = models[scale, str(model)]
    junk = spoil(table).add_prefix("junk ")
    found = predict(path, table.join(junk))
    real, spoilt = found.loc[table.columns], found.loc[junk.columns]
    assert "no call" not in set(real["predicted"])
    assert real["probability"].notna().mean() >= 0.85
    uncalled = spoilt[spoilt["predicted"] == "no call"]
    assert len(uncalled) >= 0.95 * len(spoilt)
    assert uncalled["note"].str.contains(reason).all()
    assert uncalled.filter(like="probability").isna().all(axis=None)
    assert found["score"].notna().all()


@pytest.mark.parametrize("kind", JUNK)
def test_junk_gets_no_call_in_a_file_of_only_a_panels_genes(kind, models, predict):
    scale, spoil, reason = JUNK[kind]
    path, table = models[scale, str(PANEL)]
    genes = read_model(path).genes
    assert "no call" not in set(predict(path, table.loc[genes])["predicted"])
    if kind == "TPM":  # of a whole transcriptome, which is ten times these genes
        table = pd.concat([table, *(table.add_suffix(f"-{n}", axis=0) for n in range(9))])
        junk = per_million(table.div(RANDOM.lognormal(0, 0.8, len(table)), axis=0))
        assert "no call" not in set(predict(path, per_million(table).loc[genes])["predicted"])
    else:
        junk = spoil(table)
    found = predict(path, junk.loc[genes])
    uncalled = found[found["predicted"] == "no call"]
    assert len(uncalled) >= 0.95 * len(found)
    assert uncalled["note"].str.contains(reason).mean() > 0.9


def test_a_panel_whose_ids_have_slipped_gets_no_call(models, predict):
    path, table = models["log2", str(PANEL)]
    slipped = table.apply(np.roll, shift=1).loc[read_model(path).genes]
    assert (predict(path, slipped)["predicted"] == "no call").mean() >= 0.95


def test_another_laboratorys_samples_vouch_for_each_other_and_keep_their_own_class(models, predict):
    path, table = models["log2", str(PANEL)]
    panel = table.loc[read_model(path).genes]
    panel = panel.sub(1.5 * panel.mean(axis=1) - 12, axis=0)  # the genes' usual order is reversed
    typical = read_model(path).typical["signature"]
    assert evidence_of_order(panel.T.to_numpy(), typical.ranks).sum() < 0
    together = predict(path, panel)
    assert "no call" not in set(together["predicted"])
    assert predict(path, panel.iloc[:, :1]).equals(together[:1])


def test_a_class_in_which_most_of_a_panel_is_silent_is_not_shallow(tmp_path, predict):
    counts = np.random.default_rng(0).poisson(50, (30, 200)).astype(float)
    is_male = np.arange(30) % 3 > 0
    counts[:, :10] *= 10 * np.c_[is_male]
    counts[:, 10:14] *= np.where(np.c_[is_male], 0, 4)
    sheet = {"sample": [f"s{row}" for row in range(30)], "label": list(map(str, is_male))}
    data = replace(cohort(samples=30, genes=200, scale="counts", matrix=counts), sample_table=sheet)
    save_model(tmp_path / "model.json", data, PANEL)
    panel = table_of(data).loc[read_model(tmp_path / "model.json").genes]
    assert predict(tmp_path / "model.json", panel)["predicted"].tolist() == is_male.tolist()


@pytest.mark.parametrize("kind", ["shuffled", "z-scores"])
def test_junk_gets_no_call_from_a_model_of_ratios_that_are_centred_by_gene(kind, tmp_path, predict):
    def ratios(seed):
        random = np.random.default_rng(seed)
        values = random.normal(0, 0.4, (40, 600))
        values[:, :100] += np.outer(np.resize([1, -1], 40), np.resize([0.3, -0.3], 100))
        return cohort(samples=40, genes=600, matrix=values)

    save_model(tmp_path / "model.json", ratios(0), "auto")
    table = table_of(ratios(1))
    assert "no call" not in set(predict(tmp_path / "model.json", table)["predicted"])
    junk = predict(tmp_path / "model.json", JUNK[kind][1](table))
    assert (junk["predicted"] == "no call").mean() >= 0.95


def write_arrays(folder):
    """Eight arrays to train on, and in `new` two more and five of noise."""
    for name in ("cel", "new"):
        (folder / name).mkdir()
    random = np.random.default_rng(0)
    usual = random.normal(7, 1.5, 160).repeat(10) + random.normal(0, 0.5, SIDE**2)
    for number in range(10):
        logs = usual + random.normal(0, 0.2, SIDE**2) + (np.arange(SIDE**2) < 100) * (number % 2)
        path = folder / ("cel" if number < 8 else "new") / f"a{number}.CEL"
        path.write_bytes(text_cel((50 + 2**logs).round(1)))
    for number in range(5):
        (folder / "new" / f"noise{number}.CEL").write_bytes(text_cel(intensities(number)))
    probe_sets = {f"p{n}": range(10 * n, 10 * n + 10) for n in range(160)}
    (folder / "toy.cdf").write_bytes(text_cdf(probe_sets))
    pd.DataFrame(cohort(samples=8).sample_table).to_csv(folder / "sheet.csv", index=False)
    files = {"cel": "cel", "samples": "sheet.csv", "layout": "toy.cdf"}
    return {key: str(folder / name) for key, name in files.items()}


@pytest.mark.parametrize("model", ["auto", "svm-l2-none"])
def test_arrays_of_noise_get_no_call(model, tmp_path, predict, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    data = load_dataset(DatasetSpec("a", label="label", **write_arrays(tmp_path)))
    save_model(tmp_path / "model.json", data, model)
    found = predict(tmp_path / "model.json", tmp_path / "new")
    assert found["predicted"].tolist() == ["class 0", "class 1", *["no call"] * 5]


@pytest.mark.parametrize("factor", [np.log10(2), np.log(2)])
def test_another_base_is_junk_only_to_a_model_that_it_misleads(factor, models, predict):
    path, table = models["log2", "svm-l2-none"]
    assert predict(path, factor * table)["note"].str.contains("another scale").all()
    assert "no call" not in set(predict(path, factor * table, "--no-scale-check")["predicted"])


@pytest.mark.parametrize("scale", ["log2", "counts"])
@pytest.mark.parametrize("model", ["auto", PANEL], ids=str)
def test_auto_takes_any_increasing_function_of_a_sample(model, scale, models, predict):
    path, table = models[scale, str(model)]
    for given in (table, table.loc[read_model(path).genes]):
        expected = predict(path, given)
        for changed in (np.log10(given + 1), given**3, per_million(given), z_scores(given.T).T):
            assert predict(path, changed).equals(expected)


@pytest.mark.parametrize("model", MODELS, ids=str)
def test_another_laboratory_gets_its_class_but_no_probability(model, models, predict, capsys):
    path, table = models["log2", str(model)]
    found = predict(path, table.add(RANDOM.normal(0, 1, len(table)), axis=0))
    assert "no call" not in set(found["predicted"])
    assert found.filter(like="probability").isna().all(axis=None)
    assert found["note"].str.contains("outside the range").all()
    assert "`invarix adapt`" in capsys.readouterr().err


def test_noise_without_any_order_of_genes_is_still_called(tmp_path, predict):
    train, test = (cohort(matrix=RANDOM.normal(0, 1, (24, 60))) for _ in range(2))
    save_model(tmp_path / "model.json", train, PANEL)
    for genes in (test.features, read_model(tmp_path / "model.json").genes):
        found = predict(tmp_path / "model.json", table_of(test).loc[genes])
        assert "no call" not in set(found["predicted"])


def test_no_column_vanishes(models, predict, capsys):
    path, table = models["counts", "auto"]
    found = predict(
        path, table.iloc[:, :3].assign(spoilt="failed", last=table.iloc[:, 3], Length=900)
    )
    assert found.loc["spoilt", "predicted"] == "no call"
    assert "Length" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("case", "uncalled"),
    [
        ("predict-all-zero-sample", ["N4"]),
        ("predict-tpm-to-counts-model", ["N1", "N2", "N3", "N4"]),
    ],
)
def test_the_reported_cases(case, uncalled, tmp_path, predict):
    from invarix import read_dataset

    folder = Path(__file__).parents[1] / "cases" / case
    data = read_dataset(
        folder / "expression.tsv", folder / "samples.csv", label="label", scale="counts"
    )
    save_model(tmp_path / "model.json", data, "svm-l2-none")
    found = predict(tmp_path / "model.json", folder / "new.tsv")
    assert found.index[found["predicted"] == "no call"].tolist() == uncalled


def test_a_file_of_format_1_gets_the_checks_that_it_allows(predict):
    stored = Path(__file__).with_name("version_1")
    table = pd.read_csv(stored / "samples.tsv", sep="\t", index_col=0)
    logged = np.log2(table.iloc[:, 0].clip(lower=1))
    found = predict(stored / "linear.json", table.assign(zero=0, logged=logged))
    assert found.index[found["predicted"] == "no call"].tolist() == ["zero", "logged"]
