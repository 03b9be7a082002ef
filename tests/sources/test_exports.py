"""One cohort, exported as other programs do, gives the same dataset or a message with the cause."""

import gzip
import tracemalloc

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from generated_cohorts import save_model
from invarix.errors import InputError
from invarix.io import compressed
from invarix.io.geo import read_annotation, read_series_matrix
from invarix.io.matrix import read_matrix
from invarix.models.model_file import read_model
from invarix.sources.load import load_dataset
from invarix.sources.new_samples import read_samples
from invarix.sources.own_tables import labels_for
from invarix.spec import DatasetSpec
from public_files import series_matrix

RANDOM = np.random.default_rng(0)
GENES = ["EGFR", *(f"ZNF{number}" for number in range(100, 118)), "MYC"]
SAMPLES = [f"S{number}" for number in range(1, 13)]
LABELS = ["ill", "well"] * 6
VALUES = pd.DataFrame(RANDOM.normal(8, 2, (20, 12)).round(2), GENES, SAMPLES).rename_axis("gene")
SHEET = pd.DataFrame({"sample": SAMPLES, "label": LABELS})
P_VALUES = (VALUES % 1).round(2)
SHUFFLED = RANDOM.permutation(500)[:20] + 1
CLASSES = ["Endogenous"] * 16 + ["Housekeeping"] * 4
LONG = VALUES.reset_index().melt("gene", var_name="sample")


def beside(**columns):
    return pd.concat([pd.DataFrame(columns, VALUES.index), VALUES], axis=1)


def text(frame, **options):
    return frame.to_csv(**{"sep": "\t", "index": False} | options)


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


FLAT = VALUES.reset_index()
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
    def load(table=None, sheet=SHEET, **settings):
        files = {"expression": FLAT if table is None else table, "samples": sheet}
        for key, content in files.items():
            if content is not None and key not in settings:
                (tmp_path / key).write_text(content if isinstance(content, str) else text(content))
                settings[key] = str(tmp_path / key)
        if "quantifications" in settings:
            del settings["expression"]
        else:
            settings["scale"] = "log2"
        return load_dataset(DatasetSpec("d", **settings))

    return load


def assert_whole(dataset, samples=SAMPLES):
    assert (dataset.samples, dataset.features) == (samples, GENES)
    np.testing.assert_array_equal(dataset.matrix, VALUES.T)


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


def test_survival_among_the_genes_is_a_field(load):
    noise = pd.DataFrame(RANDOM.normal(size=(12, 100))).add_prefix("g")
    noise.insert(40, "os_months", np.arange(12) + 0.5)
    noise.insert(70, "os_event", [0, 1] * 6)
    dataset = load(pd.concat([SHEET, noise.assign(t2e=RANDOM.random(12))], axis=1), None)
    assert len(dataset.features) == 100 and "'os_months', 'os_event'" in " ".join(dataset.notes)
    assert dataset.fields["os_months"][0] == "0.5"


def test_codes_are_told_by_their_values(load):
    table = VALUES.T.assign(V1=[0, 1] * 6, V2=range(40, 52)).iloc[
        :, [*range(9), 20, 21, *range(9, 20)]
    ]
    assert_whole(dataset := load(table.to_csv()))
    assert dataset.fields["V2"][:2] == ["40", "41"]
    rare = np.log2(RANDOM.poisson(np.geomspace(0.1, 100, 60), (12, 60)) + 1)
    assert load(pd.DataFrame(rare, SAMPLES).add_prefix("g").to_csv()).matrix.shape == (12, 60)


def test_efs_is_a_gene_unless_among_facts(load):
    for table in (VALUES.rename({"ZNF105": "EFS"}), VALUES.rename({"EGFR": "EFS"})):
        assert "EFS" in load(table.to_csv()).features
        assert "EFS" in load(table.T.to_csv()).features
    assert_whole(load(VALUES.T.assign(EFS=1.5, OS=2.5).to_csv()))


@pytest.mark.parametrize(
    "genes",
    [
        ["Retnla", "Actb", "Trp53", "Il6", "Cd4"],
        ["CG1", "white", "mbl1", "dpp", "age-1"],
        ["brca1", "pten", "tp53"],
    ],
)
def test_genes_of_other_species_are_no_facts(load, genes):
    table = pd.concat(
        [SHEET, pd.DataFrame(RANDOM.normal(size=(12, len(genes))), columns=genes)], axis=1
    )
    assert load(table, None).features == genes


@pytest.mark.parametrize(
    ("in_sheet", "in_table"),
    [
        ("{}-a", "X{}.a"),
        ("ctrl {} (b)", "ctrl.{}..b."),
        ("{:03}", "{}"),
        ("{}", "X{}"),
        ("{}.0", "{}"),
        ("S{}", "S{:03}"),
        ("ZNF10{}", "ZNF10{}_L001"),
        ("S{}", "S{}_count"),
        ("S{}", "GSM10{0}_S{0}.CEL.gz"),
        ("S{}", "star/S{}Aligned.sortedByCoord.out.bam"),
        ("TCGA-AB-{:04}", "TCGA.AB.{:04}.01A.11R"),
        ("TCGA-AB-{:04}-01A", "TCGA-AB-{:04}-01"),
    ],
)
def test_ids_match_where_only_one_reading_fits(load, in_sheet, in_table):
    ours, theirs = ([form.format(n) for n in range(1, 13)] for form in (in_sheet, in_table))
    sheet = pd.DataFrame({"no": range(21, 33), "name": ours, "label": LABELS})
    table = VALUES.set_axis(theirs, axis=1).iloc[:, ::-1]
    for form in (table.to_csv(), table.T.to_csv())[: 1 if "ZNF" in in_sheet else 2]:
        assert_whole(dataset := load(form, sheet), ours)
        assert f"'{theirs[0]}' to '{ours[0]}'" in " ".join(dataset.notes)


def test_row_numbers_are_no_sample_ids(load):
    sheet = pd.DataFrame(
        {"no": range(1, 13), "name": [f"{n}-a" for n in range(12)], "label": LABELS}
    )
    table = VALUES.set_axis([f"X{n}.a" for n in range(12)], axis=1).reset_index()
    assert_whole(load(table.to_csv(), sheet), list(sheet["name"]))
    numbers = list(map(str, range(1, 13)))
    assert_whole(
        load(FLAT.set_axis(["gene", *numbers], axis=1).to_csv(), SHEET.assign(sample=numbers)),
        numbers,
    )
    resorted = sheet.drop(columns="name").set_axis(range(12, 0, -1)).to_csv()
    with pytest.raises(InputError, match="'row names', 'no' all match"):
        load(VALUES.set_axis(range(1, 13), axis=1).to_csv(), resorted)


def test_a_merged_cell_labels_all_its_rows(load, tmp_path):
    SHEET.sort_values("label").set_index(["label", "sample"]).assign(age=1).to_excel(
        tmp_path / "s.xlsx"
    )
    dataset = load(samples=str(tmp_path / "s.xlsx"))
    assert dict(zip(dataset.samples, dataset.labels, strict=True)) == dict(SHEET.to_numpy())


def test_ids_that_fit_in_two_ways_are_not_guessed(load):
    barcodes = [f"TCGA-AB-{n:04}-01A" for n in range(11)] + ["TCGA-AB-0000-11A"]
    sheet = pd.DataFrame({"patient": [b[:12] for b in barcodes[:11]], "label": LABELS[:11]})
    with pytest.raises(InputError, match="0000-01A', 'TCGA-AB-0000-11A' where the sheet has"):
        load(VALUES.set_axis(barcodes, axis=1).to_csv(), sheet)
    with pytest.raises(InputError, match="has no sample 'S1'"):
        load(FLAT.rename(columns={"S1": "S1_b"}))


MORE = pd.concat([SHEET, pd.DataFrame({"sample": ["T1", "T2"], "label": ["ill", "rare"]})])
SDRF = pd.concat([SHEET.assign(a="P-1", b="P-2", file=f"R{n}") for n in (1, 2)])
SHEETS = {
    "more samples": (MORE, {}),
    "more samples, excluded": (MORE, {"exclude": ["T1", "T2"]}),
    "SDRF": (text(SDRF, header=["Source Name", "label", "Term REF", "Term REF", "Scan Name"]), {}),
    "a row for each assay": (
        pd.concat([SHEET.assign(assay="dna", label="none"), SHEET.assign(assay="rna")]),
        {"where": {"assay": "rna"}},
    ),
    "cBioPortal": ("#Sample Id\tLabel\n#Id\tKind\n#STRING\tSTRING\n#1\t1\n" + text(SHEET), {}),
    "a column for each sample": (SHEET.assign(age=50).T.to_csv(header=False), {}),
    "Illumina": ("[Data]\n" + text(SHEET) + "[Cloud]\n" + text(SHEET.assign(label="x")), {}),
    "SDRF's brackets": (
        text(SHEET.assign(b=LABELS), header=["id", "Characteristics [x]", "Factor Value[x]"]),
        {"label": "x"},
    ),
    "packed": (SHEET.assign(label=[f"{label}; sex: F" for label in LABELS]), {}),
    "packed with =": (
        SHEET.assign(label=[f"label={v};sex=F" for v in LABELS]).rename(columns={"label": "x"}),
        {},
    ),
    "packed under another name": (
        SHEET[["sample"]].assign(about=[f"age: {n}, label: {v}" for n, v in enumerate(LABELS)]),
        {},
    ),
}


@pytest.mark.parametrize("form", SHEETS)
def test_sheets(load, form):
    sheet, settings = SHEETS[form]
    assert_whole(dataset := load(sheet=sheet, **settings))
    assert dataset.labels == LABELS


def test_a_label_of_several_facts_is_refused(load):
    with pytest.raises(InputError, match="`label:` to one of 'state', 'sex'"):
        load(sheet=SHEET.assign(label=[f"state: {label}; sex: F" for label in LABELS]))


@pytest.mark.parametrize(
    "blank",
    [
        "[Not Available]",
        "[Not Applicable]",
        "[Discrepancy]",
        "'--",
        "Not Reported",
        "missing",
        "missing: not collected",
        "#DIV/0!",
    ],
)
def test_placeholders_are_left_out(load, blank):
    assert load(sheet=SHEET.assign(label=[blank] * 2 + LABELS[2:])).samples == SAMPLES[2:]


def test_labels_for_some_samples(tmp_path):
    (path := tmp_path / "sheet.csv").write_text("id,state\n1-a,ill\n2-a,not reported\n9-a,well\n")
    assert labels_for(["X2.a", "X1.a", "X3.a"], path, "state")[0] == [None, "ill", None]


FEATURE_COUNTS = "# featureCounts\nGeneid\tChr\tStart\tEnd\tStrand\tLength\t{}x.bam\n"
KALLISTO = "target_id\tlength\teff_length\test_counts\ttpm\ng\t9\t8\t{}\t4\nh\t9\t8\t50\t6\n"
BIOTYPES = FEATURE_COUNTS.format("") + "protein_coding\t1\t1\t9\t+\t9\t{}\nrRNA\t1\t1\t9\t+\t9\t5\n"
FOLDERS = {
    "nf-core": {"{}/abundance.tsv": KALLISTO, "featurecounts/{}.featureCounts.tsv": BIOTYPES},
    "nf-core, from above": {
        "kallisto/{}/abundance.tsv": KALLISTO,
        "kallisto/kallisto.merged.gene_counts.tsv": "gene_id\tgene_name\ta\tb\ng\tG\t1\t{}\n",
        "hisat2/featurecounts/{}.featureCounts.txt": BIOTYPES,
    },
    "HTSeq": {"{}.counts": "g\tG\tcoding\t{}\nh\tH\tcoding\t50\n__no_feature\t\t\t9\n"},
    "featureCounts": {
        "{}_counts.txt": FEATURE_COUNTS.format("gene_name\tlevel\t")
        + "g\t1\t1\t9\t+\t9\tG\t2\t{}\nh\t1\t1\t9\t+\t9\tH\t2\t50\n"
    },
}


@pytest.mark.parametrize("form", FOLDERS)
def test_folders_of_quantifications(load, tmp_path, form):
    for pattern, content in FOLDERS[form].items():
        for count, sample in enumerate(SAMPLES, 100):
            (path := tmp_path / "out" / pattern.format(sample)).parent.mkdir(
                parents=True, exist_ok=True
            )
            path.write_text(content.format(count))
    dataset = load(quantifications=str(tmp_path / "out"))
    assert dataset.matrix.tolist() == [[count, 50] for count in range(100, 112)]
    assert dataset.symbols == (None if "nf-core" in form else ["G", "H"])
    assert sorted(read_matrix(tmp_path / "out").samples) == sorted(SAMPLES)


def test_a_stray_quote_in_a_series_matrix_shifts_nothing(tmp_path):
    cells = ['needle: 2"', '"cut"', 'needle: 3"', "a\tb"]
    content = series_matrix(
        [("title", [*cells[:3], "d"]), ("description", cells)], values=[[1, 2, 3, 4]], probes=["p"]
    )
    (path := tmp_path / "matrix.txt.gz").write_bytes(content)
    fields = read_series_matrix(path).sample_table
    assert fields["title"] == [*cells[:3], "d"] and fields["description"][2:] == [cells[2], "a b"]
    path.write_bytes(gzip.decompress(content).replace(b'\t"d"', b""))
    with pytest.raises(InputError, match="Sample_title: has 3 cells for 4 samples"):
        read_series_matrix(path)


def test_a_platforms_gene_assignments_are_symbols(tmp_path):
    (path := tmp_path / "GPL1.soft").write_text(
        "^PLATFORM = GPL1\n#ID = \n#gene_assignment = \n"
        "!platform_table_begin\nID\tgene_assignment\n"
        "1\tNM_1 // A // x /// NM_2 // A // y\n2\t---\n3\tNM_3 // B // x /// NM_4 // C // y\n"
        "!platform_table_end\n"
    )
    assert read_annotation(path) == {"1": "A", "2": "", "3": "B///C"}


@pytest.mark.parametrize("form", ["dense", "sparse", "layer", "numbered"])
def test_h5ad(load, tmp_path, form):
    values, obs = VALUES.to_numpy().T, SHEET.set_index("sample").astype("category")
    data = anndata.AnnData(
        {"sparse": sparse.csr_matrix(values), "layer": values * 0}.get(form, values),
        obs.reset_index().rename(str) if form == "numbered" else obs,
        FLAT[["gene"]].rename(str) if form == "numbered" else pd.DataFrame(index=GENES),
        layers={"logged": values},
    )
    with anndata.settings.override(allow_write_nullable_strings=True):
        data.write_h5ad(path := tmp_path / "cohort.h5ad")
    dataset = load(sheet=None, expression=str(path), measure="logged" if form == "layer" else None)
    assert_whole(dataset)
    assert dataset.labels == LABELS
    assert_whole(read_samples(path, GENES, dataset.reading))
    assert load(samples=str(path)).labels == LABELS
    path.write_bytes(path.read_bytes()[:3000])
    with pytest.raises(InputError, match="no readable"):
        read_matrix(path)


def test_a_bomb_is_refused_without_being_held(tmp_path, monkeypatch):
    monkeypatch.setattr(compressed, "ALWAYS_ALLOWED_BYTES", 1 << 20)
    (path := tmp_path / "bomb.gz").write_bytes(gzip.compress(RANDOM.bytes(9000) * 120) * 40)
    tracemalloc.start()
    with pytest.raises(InputError, match="more than the limit"):
        compressed.read_bytes(path, limit=40 << 20)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 << 20
