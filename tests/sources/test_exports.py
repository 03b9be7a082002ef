"""One cohort, exported as other programs do, gives the same dataset or a message with the cause."""

import numpy as np
import pandas as pd
import pytest

from exported_cohort import FLAT, GENES, SAMPLES, SHEET, VALUES, assert_whole, loader, text
from generated_cohorts import save_model
from invarix.errors import InputError
from invarix.models.model_file import read_model
from invarix.sources.new_samples import read_samples

RANDOM = np.random.default_rng(1)
P_VALUES = (VALUES % 1).round(2)
SHUFFLED = RANDOM.permutation(500)[:20] + 1
CLASSES = ["Endogenous"] * 16 + ["Housekeeping"] * 4
LONG = VALUES.reset_index().melt("gene", var_name="sample")


def beside(**columns):
    return pd.concat([pd.DataFrame(columns, VALUES.index), VALUES], axis=1)


def interleaved(**measures):
    parts = [frame[s].rename(name.format(s)) for s in SAMPLES for name, frame in measures.items()]
    return pd.concat(parts, axis=1).reset_index()


def two_rows(first, **measures):
    body = text(interleaved(**{name + "{}": m for name, m in measures.items()}), header=False)
    return "\t".join(first) + "\n" + "\t".join(["Reporter REF", *[*measures] * 12]) + "\n" + body


def attributes(titles, *rows):
    above = "".join(f"{name},,," + ",".join(map(str, cells)) + "\n" for name, cells in rows)
    body = beside(a=CLASSES, b=GENES, c=[f"NM_{n}.1" for n in SHUFFLED])
    return (
        above
        + "Code Class,Name,Accession,"
        + ",".join(titles)
        + "\n"
        + text(body, sep=",", header=False)
    )


TABLES = {
    "R, sorted and filtered": FLAT.set_axis(SHUFFLED).to_csv(),
    "R, write.table": FLAT.set_axis(SHUFFLED).to_csv(sep=" ", index_label=False),
    "R, read and written again": FLAT.set_axis(SHUFFLED).rename_axis("X").reset_index().to_csv(),
    "readr": text(beside(**{"...1": SHUFFLED, "SYMBOL": GENES})),
    "numbered as ID": text(beside(ID=range(20, 0, -1), Gene=GENES)),
    "rank first": text(beside(Rank=range(1, 21), Gene=GENES)),
    "class first": text(beside(**{"Class Name": CLASSES, "Probe Name": GENES})),
    "biotype first": text(beside(gene_biotype="protein_coding", chr=["1", "X"] * 10, x=GENES)),
    "family first": text(
        beside(**{"Gene Family": [f"F{n % 14}" for n in range(20)], "Gene": GENES})
    ),
    "well first": text(beside(Well=[f"A{n}" for n in range(20)], Target=GENES)),
    "description first": text(beside(Name=[f"zinc finger protein {g}" for g in GENES], g=GENES)),
    "nf-core": text(beside(gene_id=GENES, gene_name=[gene.lower() for gene in GENES])),
    "cBioPortal": text(beside(Hugo_Symbol=GENES, Entrez_Gene_Id=[np.nan, *SHUFFLED[1:]])),
    "probes without a gene": text(
        pd.concat([FLAT, FLAT.assign(gene="---"), FLAT.assign(gene="NA"), FLAT.assign(gene="")])
    ),
    "GenomeStudio": text(
        interleaved(
            **{"{}.MIN_Signal": VALUES - 1, "{}.AVG_Signal": VALUES, "{}.BEAD_STDERR": P_VALUES},
            **{"{}.Avg_NBEADS": VALUES // 1, "{}.Detection Pval": P_VALUES},
        ).assign(Probe_Length=50)
    ),
    "BeadStudio": text(interleaved(**{"AVG_Signal-{}": VALUES, "Detection-{}": P_VALUES})),
    "GEO, not normalised": text(interleaved(**{"{}": VALUES, "Detection Pval": P_VALUES})),
    "p-values by sample": text(interleaved(**{"{}_pval": P_VALUES, "{}": VALUES})),
    "MAS 5": text(interleaved(**{"{}_Signal": VALUES, "{}_Detection": VALUES.map(lambda _: "P")})),
    "two rows": two_rows(["Scan REF", *np.repeat(SAMPLES, 2)], PValue=P_VALUES, Signal=VALUES),
    "merged cells": two_rows(["", *"\t\t".join(SAMPLES).split("\t"), ""], SD=P_VALUES, Ct=VALUES),
    "with DESeq2's results": text(
        FLAT.assign(baseMean=5.5, log2FoldChange=1.5, stat=2.5, padj=0.1)
    ),
    "with limma's results": text(FLAT.assign(logFC=1.5, t=2.5, **{"adj.P.Val": 0.1}, B=0.5)),
    "with summaries": text(FLAT.assign(mean_ill=7.5, Average=7.5, SD=1.5, Total=90.5)),
    "nSolver": attributes(
        [""] * 12,
        ("File Name", [f"2020_{s}_01.RCC" for s in SAMPLES]),
        ("Sample ID", SAMPLES),
        ("Sample Date", [20200102] * 12),
        *((f"Fact {n}", range(12)) for n in range(12)),
        ("Messages", [""] * 12),
    ),
    "ids and row numbers last": text(VALUES.assign(gene=GENES, **{"": SHUFFLED})),
    "attributes above names": attributes(SAMPLES, *((f"Fact {n}", range(12)) for n in range(7))),
    "long": text(LONG),
    "long, by R": LONG.set_axis(["Var1", "Var2", "value"], axis=1).to_csv(),
    "long, with wells": text(
        LONG.assign(Well=range(240), Task="UNKNOWN", Threshold=0.2)
        .rename(columns={"sample": "Sample Name", "gene": "Target Name", "value": "CT"})
        .loc[:, ["Well", "Sample Name", "Target Name", "Task", "CT", "Threshold"]]
    ),
    "long, in duplicate": text(pd.concat([LONG, LONG])),
    "clinical columns": text(
        pd.concat(
            [SHEET[["sample"]].assign(NPI=2.5, OS_MONTHS=30.5), VALUES.T.reset_index(drop=True)],
            axis=1,
        ).assign(os_event=[0, 1] * 6, ldh=20.5, TumourMarker=1.5)
    ),
    "ArrayExpress": two_rows(
        ["Scan REF", *np.repeat(SAMPLES, 2)], CHPDetectionPvalue=P_VALUES, CHPSignal=VALUES
    ),
    "p-values by any name": text(interleaved(**{"{}": VALUES, "{}.DABG": P_VALUES})),
    "Cuffdiff": text(interleaved(**{"{}_FPKM": VALUES, "{}_conf_lo": VALUES - 1})),
    "Ballgown": text(
        interleaved(**{"cov.{}": VALUES + 1, "FPKM.{}": VALUES})
        .set_axis(range(1, 21))
        .rename_axis("t_id")
        .reset_index()
    ),
    "a second section": "[Samples]\n" + text(FLAT) + "[Controls]\n" + text(FLAT.assign(gene="x")),
    "a repeated header": text(FLAT[:9]) + text(FLAT[9:]),
    "headings": text(pd.concat([FLAT[:9], pd.DataFrame({"gene": ["Other genes"]}), FLAT[9:]])),
    "summary rows": text(pd.concat([FLAT, FLAT[:3].assign(gene=["Mean", "NA.1", "POS_A(128)"])])),
    "ids as formulas": FLAT.assign(gene=[f'="{gene}"' for gene in GENES]).to_csv(index=False),
    "numbers about genes": text(
        beside(
            gene=GENES, Copies=2, biotype="coding", **{"Locus ID": SHUFFLED, "Min Count": 3}
        ).assign(rowMeans=7.5, Definition="a protein", GI=SHUFFLED)
    ),
    "sections of attributes": "File Attributes\n"
    + attributes([""] * 12, ("ID", SAMPLES), ("Lane ID", range(12)), ("FOV", [280] * 12)),
    "long, as a table of R": LONG.set_axis(["Var1", "Var2", "Freq"], axis=1).to_csv(),
    "long, with means": text(LONG.rename(columns={"value": "Cq"}).assign(**{"Cq Mean": 1.5})),
    "a clinical block": VALUES.T.assign(Gleason=7.5, Ki67=20.5, PSA=4.5, Age=61.5)
    .iloc[:, [20, 21, 22, 23, *range(20)]]
    .to_csv(),
    "clinical rows": text(pd.concat([FLAT, FLAT[:2].assign(gene=["os_months", "Age at onset"])])),
}


@pytest.fixture
def load(tmp_path):
    return loader(tmp_path)


@pytest.mark.parametrize("form", TABLES)
def test_training_and_prediction_read_the_same(load, tmp_path, form):
    assert_whole(dataset := load(TABLES[form]))
    assert_whole(read_samples(tmp_path / "expression", GENES[3:9], dataset.reading))


@pytest.mark.parametrize(
    ("table", "message", "mend"),
    [
        (
            beside(a=GENES, b=[f"K{n}" for n in SHUFFLED]),
            "'a', 'b' could each",
            {"feature_id": "a"},
        ),
        (
            interleaved(**{"{}_count": VALUES // 1, "{}_FPKM": VALUES}),
            "`measure` to one of 'count', 'FPKM'",
            {"measure": "fpkm"},
        ),
        (LONG.rename(columns={"value": "a"}).assign(b=1.5), "long format", {"measure": "a"}),
        (pd.concat([FLAT] * 3), "60 rows have only 20 different ids", {"feature_id": "gene"}),
    ],
)
def test_a_doubt_stops_the_run_and_the_model_remembers_the_answer(
    load, tmp_path, table, message, mend
):
    with pytest.raises(InputError, match=message):
        load(table)
    trained = load(table, **mend)
    for dataset in (trained, read_samples(tmp_path / "expression", GENES[3:9], trained.reading)):
        assert (dataset.samples, dataset.features) == (SAMPLES, GENES)
        np.testing.assert_allclose(dataset.matrix, VALUES.T)


def test_replicate_spots_are_averaged_in_new_files_too(load, tmp_path):
    spots = pd.concat([VALUES - 1, VALUES, VALUES + 1]).rename_axis(None)
    save_model(tmp_path / "model.json", load(spots.to_csv(), feature_id="row names"), "svm-l2-none")
    spots.iloc[:, :2].to_csv(new := tmp_path / "new.csv")
    model = read_model(tmp_path / "model.json")
    np.testing.assert_allclose(read_samples(new, GENES, model.reading).matrix, VALUES.T[:2])
    with pytest.raises(InputError, match="--feature-id"):
        read_samples(new, GENES, {})


@pytest.mark.parametrize("seed", range(40))
def test_any_mix_of_habits_gives_the_same_values(load, tmp_path, seed):
    random = np.random.default_rng(seed)

    def has():
        return random.random() < 0.4

    measures = {"{}.Signal" if has() else "{}": VALUES} | ({"{}.Pval": P_VALUES} if has() else {})
    frame = interleaved(**measures)
    for name, cells in {"Class": CLASSES, "Length": SHUFFLED, "Note": "", "logFC": -1.5}.items():
        if has():
            frame.insert(random.choice([0, 1, frame.shape[1]]), name, cells)
    if has():
        frame = pd.concat([frame, frame[:2].assign(gene="---")]).reset_index(drop=True)
    separator = random.choice(list(",;\t"))
    content = frame.set_axis(random.permutation(len(frame)) + 1).to_csv(
        sep=separator,
        index=has(),
        decimal="," if separator == ";" else ".",
        quoting=int(has()),
        lineterminator="\r\n" if has() else "\n",
    )
    assert_whole(dataset := load("Table S1\n" * has() + content + "Values are logged.\n" * has()))
    predicted = read_samples(tmp_path / "expression", GENES[3:9], dataset.reading)
    assert [name.removesuffix(".Signal") for name in predicted.samples] == SAMPLES
    assert_whole(predicted, predicted.samples)


def test_entrez_ids_as_row_names_stay_the_ids(load):
    entrez = [*SHUFFLED[1:], 100287102]
    assert load(FLAT.set_axis(entrez).to_csv()).features == list(map(str, entrez))


def test_p_values_alone_are_refused(load):
    with pytest.raises(InputError, match="`measure`"):
        load(two_rows(["Hybridization REF", *SAMPLES], **{"Detection Pval": P_VALUES}))


def test_no_column_vanishes_in_prediction(tmp_path):
    frame = FLAT.assign(S1="failed", S5=np.nan, S12="#VALUE!", Length=5.5, remark="fine")
    (path := tmp_path / "new.tsv").write_text(text(frame))
    dataset = read_samples(path, GENES, {})
    assert dataset.samples == SAMPLES and "'Length', 'remark'" in dataset.notes[0]
    assert np.flatnonzero(np.isnan(dataset.matrix).all(axis=1)).tolist() == [0, 4, 11]
    np.testing.assert_array_equal(dataset.matrix[[1, 5, 10]], VALUES[["S2", "S6", "S11"]].T)
    path.write_text(
        text(
            interleaved(**{"{}.Signal": VALUES, "{}.Pval": P_VALUES}).assign(pool=7.5, **{"": 7.5})
        )
    )
    assert "'pool', 'column 27'" in " ".join(read_samples(path, GENES, {}).notes)
    path.write_text(VALUES.assign(S5="failed").T.to_csv())
    assert np.isnan(read_samples(path, GENES, {}).matrix).all(axis=1).tolist().index(True) == 4


@pytest.mark.parametrize(
    "names", [["SD_{}", "CT_{}"], ["S{}", "S{}_P"], ["P{}_CT", "P{}_TX"], ["Total_{}", "max{}"]]
)
def test_samples_whose_names_look_like_measures_stay(tmp_path, names):
    samples = [name.format(number) for number in range(6) for name in names]
    VALUES.set_axis(samples, axis=1).to_csv(tmp_path / "new.csv")
    assert_whole(read_samples(tmp_path / "new.csv", GENES, {}), samples)


def test_ids_of_another_release_or_case_tell_the_orientation(tmp_path):
    ids = [f"ENSG{number:011}" for number in range(20)]
    for known, own in (([f"{i}.1" for i in ids], [f"{i}.2" for i in ids]), (GENES, GENES)):
        table = VALUES.set_axis(own if own != known else list(map(str.lower, own)))
        for form in (table, table.T):
            form.to_csv(tmp_path / "new.csv")
            dataset = read_samples(tmp_path / "new.csv", known, {})
            assert (dataset.samples, dataset.features) == (SAMPLES, list(table.index))


@pytest.mark.parametrize("table", [(VALUES // 1).T.to_csv(), LONG.round()], ids=["wide", "long"])
def test_counts_without_lengths_never_pass_for_tpm(load, tmp_path, table):
    with pytest.raises(InputError, match="TPM needs each feature's length"):
        load(table, scale="counts", normalise="tpm")
    with pytest.raises(InputError, match="TPM needs each feature's length"):
        read_samples(tmp_path / "expression", GENES, {"measure": "tpm"})
    VALUES.T.to_csv(tmp_path / "tpm.csv")
    assert_whole(read_samples(tmp_path / "tpm.csv", GENES, {"measure": "tpm"}))
