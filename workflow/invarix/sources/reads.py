"""A cohort of FASTQ files, quantified by RSEM (Li and Dewey 2011) with Bowtie 2.

RSEM pastes paths into shell commands and splits them at commas. So it runs in a scratch folder,
on links with plain names. Planning a run imports this module, and must load no numerical library.
"""

import logging
import shutil
import subprocess
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from invarix.errors import InputError, InvarixError, listed
from invarix.files import atomic_path
from invarix.io.reads import Reads, check_reads, split_transcripts
from invarix.sources.fetch import Manifest
from invarix.spec import DatasetSpec

if TYPE_CHECKING:
    from invarix.dataset import Dataset

PROGRAMS = {
    "rsem": ("rsem-prepare-reference", "rsem-calculate-expression"),
    "bowtie2": ("bowtie2", "bowtie2-build"),
    "samtools": ("samtools",),
}
_REFERENCE = "transcripts"  # how RSEM's files begin
_LAST_WORDS = 3  # lines of a failed program's output that a message repeats

logger = logging.getLogger(__name__)


def require_programs() -> None:
    missing = [name for name, own in PROGRAMS.items() if not all(map(shutil.which, own))]
    if missing:
        raise InputError(
            f"`reads:` needs {' and '.join(missing)} on PATH. On Debian or Ubuntu, run "
            f"`apt-get install {' '.join(missing)}`; Bioconda has the same packages."
        )


def prepare_reference(transcripts: Path, folder: Path, options: list[str], threads: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    genes = split_transcripts(transcripts, folder / "given.fa", folder / "genes.tsv")
    logger.info(f"{transcripts} has the transcripts of {genes:,} genes.")
    options = [*options, "--num-threads", str(threads), "--transcript-to-gene-map", "genes.tsv"]
    _run(["rsem-prepare-reference", *options, "given.fa", _REFERENCE], folder, transcripts)
    (folder / "given.fa").unlink()


def quantify(
    reads: Reads, reference: Path, genes: Path, isoforms: Path, options: list[str], threads: int
) -> None:
    logger.info(f"{check_reads(reads):,} {'pairs' if reads.second else 'single reads'}.")
    # Beside the reference, since the alignments can outgrow a node's temporary folder.
    folder = reference.with_name("rsem_scratch") / genes.name
    shutil.rmtree(folder, ignore_errors=True)  # what a killed job left
    folder.mkdir(parents=True)
    try:
        (folder / "reference").symlink_to(reference.resolve())
        mates = [_link(reads.first, folder, "first"), _link(reads.second, folder, "second")]
        command = ["rsem-calculate-expression", *options, "--num-threads", str(threads)]
        command += ["--paired-end", *mates] if reads.second else mates[:1]
        _run([*command, f"reference/{_REFERENCE}", "sample"], folder, reads.first[0])
        for name, result in (("genes", genes), ("isoforms", isoforms)):
            with atomic_path(result) as partial:
                shutil.copyfile(folder / f"sample.{name}.results", partial)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _link(files: list[Path], folder: Path, mate: str) -> str:
    """The links' names as RSEM lists them. Bowtie 2 goes by the ending, so it is made true."""
    names = []
    for lane, path in enumerate(files):
        with open(path, "rb") as stream:
            names.append(f"{mate}{lane}.fq" + ("" if stream.read(1) == b"@" else ".gz"))
        (folder / names[-1]).symlink_to(path.resolve())
    return ",".join(names)


def _run(command: Sequence[str], folder: Path, subject: Path) -> None:
    logger.info(" ".join(command))
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    aligner = folder / "sample.log"  # where Bowtie 2 says how many reads it aligned, or why none
    said = f"{done.stderr}{aligner.read_text('utf-8', 'replace') if aligner.exists() else ''}"
    logger.info(said.strip())
    if done.returncode:
        last = f"{done.stdout}\n{said}".strip().splitlines()[-_LAST_WORDS:]
        raise InvarixError(f"{command[0]} failed on {subject}: {' '.join(last)}")


def check_sheet(spec: DatasetSpec, with_reads: Collection[str]) -> None:
    """Stop unless the sample sheet gives classes, and each chosen sample has reads."""
    from invarix.io.ids import Spellings
    from invarix.preprocess.labels import label_fields
    from invarix.sources.own_tables import sample_fields

    chosen = label_fields(sample_fields(spec, with_reads), spec).samples
    matched = Spellings(with_reads).match(chosen)
    if lacking := [sample for sample in chosen if sample not in matched]:
        raise InputError(
            f"{spec.samples}: {spec.reads} has no reads of {listed(lacking)}, but those of "
            f"{listed(sorted(with_reads))}. Name the samples alike in both, or list these "
            "under `exclude:`."
        )


def load(spec: DatasetSpec, manifest: Manifest) -> "Dataset":
    """From the files that the workflow's RSEM jobs made."""
    from invarix.sources.own_tables import load_quantifications

    cohort = load_quantifications(manifest["quantifications"][0].parent, spec)
    reference = Path(str(spec.transcripts)).name
    note = f"RSEM with Bowtie 2 counted the reads, on the transcripts in {reference}."
    return cohort.noting(note)
