import io
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from affy_files import intensities, text_cdf, text_cel, write_tar
from generated_cohorts import cohort, save_model, table_of
from invarix.cli import main
from invarix.dataset import Dataset
from invarix.files import sha256_of
from invarix.io.gene_table import HUMAN_GENES
from invarix.models.model_file import read_model
from invarix.models.predictors import MAX_ABSENT_WEIGHT
from invarix.preprocess.genes import merge_probes
from invarix.sources.load import load_dataset
from invarix.spec import DatasetSpec
from public_files import barcodes, load, put_firehose


@pytest.fixture
def model(tmp_path):
    return tmp_path / "model.json"


def uncalled(found):
    return found["note"][found["predicted"] == "no call"].to_dict()


def labelled(values, features, scale, **fields):
    samples = cohort(samples=len(values)).sample_table
    transform = "none" if scale == "log2" else "log2"
    return Dataset.of(values, features, samples, scale, name="a", transform=transform, **fields)


def test_a_missing_signature_gene_is_named_and_any_other_may_go(model, predict, refusal):
    data = cohort(scale="linear", symbols=[f"SYM{number}" for number in range(60)])
    save_model(model, data, "svm-l1-affine")
    genes, table = read_model(model).genes, table_of(data)
    assert predict(model, table.loc[genes]).equals(predict(model, table))
    assert f"'{genes[1]} (SYM{genes[1][1:]})'" in refusal(model, table.drop(genes[1]))


def test_a_missing_cell_is_filled_only_from_training(model, predict):
    data = cohort()
    save_model(model, data, "svm-l2-shift")
    table = table_of(cohort("b", seed=1))
    table.loc[["g0", "g1"], "b3"] = np.nan
    assert uncalled(predict(model, table)) == {"b3": "it has no value for 'g0', 'g1'"}

    data.matrix[0, 0] = np.nan
    save_model(model, data, "svm-l2-shift")
    found = predict(model, table)
    assert found["filled"].to_dict() == dict.fromkeys(table, 0) | {"b3": 2}
    table.loc[["g0", "g1"], "b3"] = np.nanmean(data.matrix[:, :2], axis=0)
    np.testing.assert_allclose(found["score"], predict(model, table)["score"])


@pytest.mark.parametrize("signature_only", [False, True])
def test_the_wrong_scale_gets_no_call_but_another_gain_does(signature_only, model, predict):
    logged, linear = table_of(cohort()), table_of(cohort(scale="linear")) + 20
    for scale, right, wrong in (("log2", logged, linear), ("linear", linear, logged)):
        save_model(model, cohort(scale=scale), "svm-l1-affine")
        genes = read_model(model).genes if signature_only else right.index
        notes = uncalled(predict(model, wrong.loc[genes])).values()
        assert sum(f"trained on `scale: {scale}`" in note for note in notes) == 24
        assert not uncalled(predict(model, wrong.loc[genes], "--no-scale-check"))
        assert not uncalled(predict(model, right.loc[genes]))
    assert not uncalled(predict(model, 12 * linear.loc[genes]))
    assert not uncalled(predict(model, linear.loc[genes] / 12))


def test_normalisation_reads_the_training_genes_and_no_others(model, predict, refusal):
    data = cohort(scale="counts", normalise="upper-quartile")
    fitted, table = save_model(model, data, "svm-l1-none"), table_of(data)
    extended = pd.concat([table, (table * 50).add_prefix("extra ", axis=0)])
    np.testing.assert_allclose(predict(model, extended)["score"], fitted)
    assert "whole profile" in refusal(model, table.loc[read_model(model).genes])


def test_probes_are_merged_as_in_training(model, predict, refusal):
    probes = cohort()
    merge = {"rule": "max", "probes": {f"G{n}": [f"g{2 * n}", f"g{2 * n + 1}"] for n in range(30)}}
    values, genes = merge_probes(probes.matrix, probes.features, **merge)
    data = replace(
        probes, matrix=values, feature_table={"feature": genes}, reading={"merge_probes": merge}
    )
    fitted, table = save_model(model, data, "svm-l1-shift"), table_of(probes)
    other_platform = table.add_prefix("x", axis=0).assign(symbol=np.repeat(genes, 2))
    for given in (table, table.T.rename_axis("sample"), table_of(data), other_platform):
        np.testing.assert_allclose(predict(model, given)["score"], fitted)
    gene = read_model(model).genes[0]
    assert f"'{gene} (" in refusal(model, table.drop(merge["probes"][gene][0]))


def test_ensembl_ids_match_across_releases(model, predict):
    data = cohort(features=[f"ENSG{number:011}.3" for number in range(60)])
    fitted = save_model(model, data, "svm-l1-shift")
    for version in ("", ".7"):
        table = table_of(data).rename(index=lambda gene, to=version: gene.replace(".3", to))
        for given in (table, table.T.rename_axis("sample")):
            np.testing.assert_allclose(predict(model, given)["score"], fitted)


def test_quantifications_singly_or_in_a_folder(model, tmp_path, predict, refusal):
    source = cohort(scale="counts", samples=8)
    for sample, counts in table_of(source).items():
        (tmp_path / "salmon" / sample).mkdir(parents=True)
        columns = {"Length": 1000, "TPM": counts / counts.sum() * 1e6, "NumReads": counts}
        quantified = pd.DataFrame(columns).rename_axis("Name")
        quantified.to_csv(tmp_path / "salmon" / sample / "quant.sf", sep="\t")
    pd.DataFrame(source.sample_table).to_csv(tmp_path / "sheet.csv", index=False)
    files = {"quantifications": str(tmp_path / "salmon"), "samples": str(tmp_path / "sheet.csv")}
    one = tmp_path / "salmon/a3/quant.sf"
    for settings in ({}, {"normalise": "tpm"}):
        data = load_dataset(DatasetSpec("a", label="label", **files, **settings))
        fitted = save_model(model, data, "svm-l2-affine")
        found = predict(model, tmp_path / "salmon")
        np.testing.assert_allclose(found["score"], fitted)
        assert predict(model, one).equals(found.loc[["a3"]])

    save_model(model, cohort(scale="linear"), "svm-l2-affine")
    assert "--measure tpm" in refusal(model, one)
    assert len(predict(model, one, "--measure", "tpm")) == 1
    assert "given twice" in refusal(model, one, one, "--measure", "tpm")


def test_cel_files_singly_or_in_a_folder_or_tar(model, tmp_path, predict, refusal, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    arrays = {f"a{number}.CEL": text_cel(intensities(number)) for number in range(8)}
    folder = tmp_path / "cel"
    folder.mkdir()
    for name, content in arrays.items():
        (folder / name).write_bytes(content)
    layout = tmp_path / "toy.cdf"
    layout.write_bytes(text_cdf({f"p{n}": range(11 * n, 11 * n + 11) for n in range(100)}))
    pd.DataFrame(cohort(samples=8).sample_table).to_csv(tmp_path / "sheet.csv", index=False)
    files = {"cel": str(folder), "samples": str(tmp_path / "sheet.csv"), "layout": str(layout)}
    data = load_dataset(DatasetSpec("a", label="label", **files))
    fitted = save_model(model, data, "svm-l1-shift")
    layout.unlink()

    found = predict(model, folder)
    np.testing.assert_allclose(found["score"], fitted, atol=0.05)
    assert predict(model, write_tar(tmp_path / "arrays.tar", arrays)).equals(found)
    assert predict(model, folder / "a2.CEL", folder / "a5.CEL").equals(found.loc[["a2", "a5"]])
    (tmp_path / "other.CEL").write_bytes(text_cel(intensities(0), "Other"))
    assert "trained on" in refusal(model, tmp_path / "other.CEL")
    save_model(model, data, "majority")
    assert len(predict(model, folder)) == 8
    save_model(model, cohort(), "svm-l1-shift")
    assert "not trained on CEL files" in refusal(model, folder)


def test_geo_files_give_the_values_that_training_reads(model, shared_data, predict):
    from invarix.io.geo import read_gds, read_series_matrix

    geo = shared_data / "mirror/ftp.ncbi.nlm.nih.gov/geo"
    for path, read, scale in (
        (next(geo.rglob("GSE42872_series_matrix.txt.gz")), read_series_matrix, "log2"),
        (next(geo.rglob("GDS507.soft.gz")), read_gds, "linear"),
    ):
        table = read(path)
        fitted = save_model(model, labelled(table.matrix, table.features, scale), "svm-l2-affine")
        found = predict(model, path)
        assert list(found.index) == table.sample_table["sample"]
        np.testing.assert_allclose(found["score"], fitted, atol=1e-9)


def test_the_output_never_replaces_an_input(model, tmp_path, capsys):
    folder, sheet = tmp_path / "folder", tmp_path / "sheet.csv"
    folder.mkdir()
    table = folder / "new.csv"
    table_of(cohort()).to_csv(table)
    sheet.write_text("sample,label\n")
    save_model(model, cohort(inputs={"sheet.csv": sha256_of(sheet)}), "svm-l1-none")
    (tmp_path / "link.tsv").symlink_to(table)
    cases = [(table, out) for out in (table, model, sheet, tmp_path / "link.tsv")]
    for data, out in (*cases, (folder, table)):
        before = out.read_bytes()
        assert main(["predict", str(model), str(data), "-o", str(out)]) == 1
        assert "would be overwritten" in capsys.readouterr().err
        assert out.read_bytes() == before

    for _ in range(2):
        assert main(["predict", str(model), str(table), "-o", str(folder / "out.tsv")]) == 0
    assert main(["predict", str(model), str(table)]) == 0
    assert capsys.readouterr().out == (folder / "out.tsv").read_text()


@pytest.mark.workflow
def test_a_table_is_classified_without_the_heavy_libraries(repository, tmp_path):
    stored = shutil.copytree(repository / "tests/portable/version_1", tmp_path / "stored")
    script = (
        "import sys; from invarix.cli import main;"
        "assert main(['predict', 'forest.json', 'samples.tsv', '-o', 'out.tsv']) == 0;"
        "print(*{'pandas', 'sklearn', 'numba', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=stored).split() == []


def test_signatures_alone_are_judged_across_a_twelvefold_gain(model, shared_data, predict):
    singh, welsh = (
        pd.read_csv(shared_data / f"matrices/{name}/expression.tsv.gz", sep="\t", index_col=0)
        for name in ("singh", "welsh")
    )
    for train, test in ((singh, welsh), (welsh, singh)):
        data = labelled(train.to_numpy(float).T, list(train.index), "linear")
        save_model(model, data, "svm-l1-affine")
        signature = 1.01 * test.loc[read_model(model).genes]  # whole numbers are never logs
        assert len(uncalled(predict(model, signature))) <= 0.02 * test.shape[1]
        signature.iloc[:, 3] = np.log2(signature.iloc[:, 3].clip(lower=0) + 1)
        assert "already transformed" in uncalled(predict(model, signature))[test.columns[3]]


def test_genes_match_in_another_letter_case_with_a_note(model, predict, capsys):
    save_model(model, cohort(), "svm-l2-shift")
    table = table_of(cohort("b", seed=1))
    upper = table.rename(index=str.upper)
    assert predict(model, upper).equals(predict(model, table))
    assert "such as 'G0' to 'g0'" in capsys.readouterr().err
    assert predict(model, upper.T).equals(predict(model, table))


def test_the_screen_gets_utf8_in_any_locale(model, tmp_path, monkeypatch):
    save_model(model, cohort(), "svm-l2-shift")
    table_of(cohort("Zoë", seed=1)).to_csv(tmp_path / "new.csv")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True))
    assert main(["predict", str(model), str(tmp_path / "new.csv")]) == 0
    assert "Zoë0\t".encode() in sys.stdout.buffer.getvalue()


@pytest.mark.parametrize("source", ["firehose", "firehose-counts"])
def test_a_firehose_archive_is_read_as_in_training(source, model, predict, tmp_path):
    mirror = tmp_path / "mirror"
    for name, site in (("KICH", "KL"), ("KIRC", "A3")):
        put_firehose(mirror, name, barcodes(site), raw=source != "firehose")
    data = load({"tcga": ["KICH", "KIRC"], "tcga_source": source}, tmp_path, mirror)
    save_model(model, data, "svm-l2-shift")
    found, expected = (
        predict(model, next(mirror.rglob("*KICH*.gz"))),
        predict(model, table_of(data)),
    )
    np.testing.assert_allclose(found["score"][:4], expected["score"][:4])


@pytest.mark.parametrize("theirs", ["symbol", "entrez", "ensembl", "probes"])
def test_a_model_file_is_all_that_other_ids_need(theirs, model, tmp_path, predict, monkeypatch):
    table = pd.read_csv(HUMAN_GENES, sep="\t", dtype=str).dropna(subset="ensembl")
    table = table[table["ensembl"].str.len() == 15].drop_duplicates("ensembl", keep=False)
    table = table[::500][:60].assign(probes=[f"{number}_at" for number in range(60)])
    data = cohort(features=table["ensembl"].tolist())
    fitted, options = save_model(model, data, "auto"), []
    if theirs == "probes":
        table.set_index("probes")["symbol"].rename_axis("id").to_csv(tmp_path / "symbols.csv")
        options = ["--symbols", tmp_path / "symbols.csv"]
    monkeypatch.delattr("invarix.preprocess.genes.any_human_gene")  # the way to the bundled table
    renamed = table_of(data).set_axis(table[theirs].rename("id"))
    for given in (renamed, renamed.T.rename_axis("sample")):
        np.testing.assert_allclose(predict(model, given, *options)["score"], fitted)


def test_auto_says_how_much_weight_is_absent_and_refuses_too_much(model, predict, refusal, capsys):
    save_model(model, cohort(samples=60, genes=400), "auto")
    saved, new = read_model(model), cohort("b", seed=1, genes=400)
    weights = saved.predictor.weights[0]
    stakes = pd.Series(np.abs(weights - weights.mean()), saved.genes).sort_values()
    lightest = (stakes / stakes.sum()).cumsum()
    absent = lightest.index[lightest < 0.2]
    found = predict(model, table_of(new).drop(absent))
    assert f"take away {lightest[absent[-1]]:.0%} of its weight" in capsys.readouterr().err
    assert found["predicted"].tolist() == new.labels
    assert found["probability"].isna().all()
    too_many = lightest.index[lightest < MAX_ABSENT_WEIGHT + 0.15]
    assert "the limit is" in refusal(model, table_of(new).drop(too_many))
    gaps = table_of(new)
    gaps.loc[too_many, "b3"] = np.nan
    assert list(uncalled(predict(model, gaps))) == ["b3"]
