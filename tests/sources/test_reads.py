"""FASTQ files, and the real RSEM."""

import gzip
import shutil

import pandas as pd
import pytest

from invarix.errors import InputError
from invarix.io.reads import Reads, check_reads, find_reads, split_transcripts
from invarix.sources.reads import check_sheet, quantify
from invarix.spec import DatasetSpec
from pipeline.project import Project
from public_files import put

TRANSCRIPTS = "gencode.v28.transcripts.1.1.10M.fa.gz"


def fastq(run, count=3, mate=""):
    return b"".join(f"@{run}.{i}{mate}\nACGT\n+\nIIII\n".encode() for i in range(count))


def layout(folder, names):
    """Files are of one run, and so can be mates, unless `name=run` says otherwise."""
    for word in names.split():
        name, _, run = word.partition("=")
        put(folder, name, fastq(run or "run"))
    found = find_reads(folder).items()
    return {sample: " ".join(path.name for path in reads.files) for sample, reads in found}


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("a_R1.fq a_R2.fq b.FASTQ", {"a": "a_R1.fq a_R2.fq", "b": "b.FASTQ"}),
        ("x/p_1_1.fq.gz x/p_1_2.fq.gz", {"p_1": "p_1_1.fq.gz p_1_2.fq.gz"}),
        ("c_1.fq=x c_2.fq=y c_3.fq=z", {"c_1": "c_1.fq", "c_2": "c_2.fq", "c_3": "c_3.fq"}),
        ("a_R1_val_1.fq a_R2_val_2.fq", {"a": "a_R1_val_1.fq a_R2_val_2.fq"}),
        ("a_1.trimmed.fq a_2.trimmed.fq", {"a": "a_1.trimmed.fq a_2.trimmed.fq"}),
        ("c_1.fq=x c_3.fq=z", {"c_1": "c_1.fq", "c_3": "c_3.fq"}),
        (
            "a_S1_L001_R1_001.fq a_S1_L002_R1_001.fq a_S1_L001_I1_001.fq Undetermined_S0_R1_001.fq",
            {"a": "a_S1_L001_R1_001.fq a_S1_L002_R1_001.fq"},
        ),
    ],
)
def test_files_are_sorted_into_samples(tmp_path, names, expected):
    assert layout(tmp_path, names) == expected


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ("a_R1.fq a_R2.fq b_R1.fq", "b_R1.fq: its mate b_R2.fq is missing"),
        ("a_1.fq a_2.fq b_2.fq", "b_2.fq: its mate b_1.fq is missing"),
        ("a_R1.fq b_R2.fq", "b_R2.fq: its mate b_R1.fq is missing"),
        ("a_1.fq a_2.fq a.fq", "'a' has the files"),
        ("a.fq a.fq.gz", "'a' has the files"),
        ("a.bam", "no folder with files named"),
    ],
)
def test_unclear_folders_are_refused(tmp_path, names, message):
    with pytest.raises(InputError, match=message):
        layout(tmp_path, names)


@pytest.mark.parametrize("ending", [b"", b"\n", b"\n\n\n"])
@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_whole_files_are_counted(tmp_path, ending, newline):
    first = put(tmp_path, "1", (fastq("r", mate="/1").rstrip() + ending).replace(b"\n", newline))
    second = put(tmp_path, "2", gzip.compress(fastq("r", mate="/2")))
    assert check_reads(Reads([first], [second])) == 3


def test_a_file_cut_anywhere_is_named(tmp_path):
    first = put(tmp_path, "a_1.fq", fastq("r"))
    for whole in (fastq("r").rstrip(), gzip.compress(fastq("r"))):
        for length in range(len(whole)):
            with pytest.raises(InputError, match=r"a_2\.fq.*(cut short|empty)"):
                check_reads(Reads([first], [put(tmp_path, "a_2.fq", whole[:length])]))
    with pytest.raises(InputError, match="no mates"):
        check_reads(Reads([first], [put(tmp_path, "a_2.fq", fastq("other"))]))


@pytest.mark.parametrize(("start", "end"), [("", "\n"), ("\ufeff", "\r\n"), ("", "\r")])
def test_genes_are_read_from_the_headers(tmp_path, start, end):
    headers = [
        "ENST1.2|ENSG1.5|OTTHUMG1|OTTHUMT1|A-002|A|1657|lncRNA|",
        "ENST2.1 cdna chromosome:GRCh38:1:1:9:1 gene:ENSG2.1 gene_symbol:B",
        "lcl|NC_1.1_cds_1 [gene=thrL] [locus_tag=b0001]",
        "t4 gene=g4",
    ]
    text = start + "".join(f">{header}{end}ACGT{end}" for header in headers)
    fasta = put(tmp_path, "t.fa", text.encode())
    assert split_transcripts(fasta, tmp_path / "bare.fa", tmp_path / "map") == 4
    pairs = "ENSG1.5 ENST1.2 ENSG2.1 ENST2.1 thrL lcl|NC_1.1_cds_1 g4 t4"
    assert (tmp_path / "map").read_text().split() == pairs.split()
    with pytest.raises(InputError, match=r"'>chr1' names no gene.*not a genome"):
        split_transcripts(put(tmp_path, "g.fa", b">chr1\nACGT\n"), tmp_path / "a", tmp_path / "b")


def test_a_sample_without_reads_is_named(tmp_path):
    sheet = put(tmp_path, "s.csv", b"sample,label\na,x\nb,x\nc,y\nd,y\n")
    with pytest.raises(InputError, match="fastq has no reads of 'd'"):
        check_sheet(DatasetSpec("mine", reads="fastq", samples=str(sheet)), list("abc"))
    check_sheet(DatasetSpec("mine", reads="fastq", samples=str(sheet)), list("abcD"))


@pytest.fixture
def airway(tmp_path, shared_data):
    """One whole sample; and the others' first reads as a plain pair, in two lanes, and single."""
    real, folder = shared_data / "reads", tmp_path / "my reads, raw"
    folder.mkdir()

    def head(name, start=0):
        lines = gzip.decompress((real / f"{name}.fastq.gz").read_bytes()).splitlines(True)
        return b"".join(lines[start : start + 6000])

    for mate in ("R1", "R2"):
        shutil.copy(real / f"SRR1039508_{mate}.fastq.gz", folder)
        put(folder, f"SRR1039509_{mate}.fq", head(f"SRR1039509_{mate}"))
        for lane in (1, 2):
            content = gzip.compress(head(f"SRR1039512_{mate}", 6000 * lane), 1)
            put(folder, f"SRR1039512_S3_L00{lane}_{mate}_001.fastq.gz", content)
    put(folder, "SRR1039513.fastq", head("SRR1039513_R1"))
    put(folder, "failed.fastq", b"")
    put(tmp_path, "sheet.txt", (real / "metadata.txt").read_bytes() + b"failed\tSE\t\tUntreated\n")
    entry = {"name": "airway", "reads": folder.name, "transcripts": str(real / TRANSCRIPTS)}
    project = Project.create(tmp_path, models=["weighted-voting"], datasets=[])
    sheet = {"samples": "sheet.txt", "label": "treatment", "exclude": "failed"}
    project.config["datasets"] = [entry | sheet]
    project.config["cross_validation"] = {"folds": 2, "repeats": 1}
    return project


@pytest.mark.workflow
def test_reads_go_through_rsem_to_a_report(airway):
    (programs := airway.folder / "bin").mkdir()
    for name in ("which", "bash", "samtools"):
        (programs / name).symlink_to(shutil.which(name))
    output = airway.run(fails=True, PATH=str(programs))
    assert "`apt-get install rsem bowtie2`" in output and "Traceback" not in output
    assert not airway.results.exists()

    airway.run()
    assert "airway" in (airway.results / "report.html").read_text()
    folder = airway.results / "airway/quantifications"
    counts = {
        path.name[:10]: pd.read_csv(path, sep="\t", index_col=0)["expected_count"]
        for path in folder.glob("*.genes.results")
    }
    # As RSEM gives when run by hand.
    assert (len(counts["SRR1039508"]), round(counts["SRR1039508"].sum())) == (336, 34977)
    assert 1500 < counts["SRR1039512"].sum() < 3000
    assert 750 < counts["SRR1039513"].sum() < 1500
    normalised = pd.read_csv(airway.results / "airway/normalised.tsv.gz", sep="\t", index_col=0)
    assert normalised["SRR1039508"].corr(counts["SRR1039508"], "spearman") > 0.999

    reads = find_reads(airway.folder / "my reads, raw")
    again = airway.folder / "genes", airway.folder / "isoforms"
    reference = airway.results / ".work/main/airway/rsem_reference"
    quantify(reads["SRR1039512"], reference, *again, ["--bowtie2", "--no-bam-output"], threads=3)
    assert again[0].read_bytes() == (folder / "SRR1039512.genes.results").read_bytes()

    sheet = airway.folder / "sheet.txt"
    sheet.write_text(sheet.read_text().replace("Untreated", "control"))
    cut = reads["SRR1039509"].second[0]
    cut.write_bytes(cut.read_bytes()[:-50])
    jobs = airway.jobs()
    assert (jobs["rsem_reference"], jobs["rsem_sample"], jobs["check_reads"]) == (0, 1, 1)
    assert "SRR1039509_R2.fq: is cut short" in airway.run(fails=True)
