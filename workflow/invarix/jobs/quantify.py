"""The stages of rules/reads.smk: from FASTQ files to RSEM's counts."""

import os
from pathlib import Path

from invarix.files import write_text
from invarix.jobs import In, Out
from invarix.spec import DatasetSpec


def check_sheet(spec: DatasetSpec, samples: list[str], checked: Out) -> None:
    from invarix.sources import reads

    reads.check_sheet(spec, samples)
    write_text(checked, "")


def reference(transcripts: In, folder: Path, options: str) -> None:
    from invarix.sources.reads import prepare_reference

    prepare_reference(transcripts, folder, options.split(), _threads())


def sample(
    first: list[In], second: list[In], reference: Path, genes: Out, isoforms: Out, options: str
) -> None:
    from invarix.io.reads import Reads
    from invarix.sources.reads import quantify

    quantify(Reads(first, second), reference, genes, isoforms, options.split(), _threads())


def _threads() -> int:
    return int(os.environ["OMP_NUM_THREADS"])  # as the job's --threads has set it
