"""Sequencing reads and the transcripts to align them to: FASTQ and FASTA files."""

import hashlib
import io
import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from invarix.errors import InputError, listed
from invarix.io.compressed import open_unpacked

_ENDING = re.compile(r"\.f(ast)?q(\.gz)?$", re.IGNORECASE)
# Of a name without its ending, as in liver_S1_L001_R2_001, liver_R2, liver.2 or SRR123_2.
_MATE = re.compile(
    r"(?P<sample>.+?)(_S\d+(?=_L\d{3}|_R))?(_L\d{3})?[._](?P<mate>R?[12])(_\d{3})?"
    r"([._](trim|trimmed|clean|filtered|paired|fastp|val_(?P<again>[12])))?"  # what trimmers add
)
_NO_SAMPLE = re.compile(r"^\.|^Undetermined_S0_|_I[12]_\d{3}\.")  # hidden, unassigned, indices
# Where a FASTA header names the gene: GENCODE; Ensembl; NCBI's coding sequences and gffread.
_GENE = re.compile(r">ENS[^|\s]+\|([^|\s]+)\||.*?\sgene:(\S+)|.*?[\s\[]gene=([^\s\]]+)")
_TRANSCRIPT = re.compile(r">(ENS[^|\s]+|\S*)")
_BLOCK_BYTES = 1 << 20
_LINES_PER_READ = 4


@dataclass(frozen=True)
class Reads:
    """One sample's files, a file for each lane. Single-end reads have no `second`."""

    first: list[Path] = field(default_factory=list)
    second: list[Path] = field(default_factory=list)

    @property
    def files(self) -> list[Path]:
        return self.first + self.second

    def stamp(self) -> str:
        """A quick hash of each file's size and ends, in place of one of many gigabytes."""
        digest = hashlib.sha256()
        for path in self.files:
            with open(path, "rb") as stream:
                digest.update(stream.read(1 << 16))
                size = stream.seek(0, 2)
                stream.seek(max(0, size - (1 << 16)))
                digest.update(b"%d %s" % (size, stream.read()))  # a gzip ends in its checksum
        return digest.hexdigest()[:16]


def find_reads(folder: Path) -> dict[str, Reads]:
    """Each sample's FASTQ files, in the folder or below it.

    Names ending in 1 and 2 may be mates or replicates. They are mates if their reads' names agree.
    """
    found = (path for path in sorted(folder.rglob("*")) if _ENDING.search(path.name))
    paths = [path for path in found if not _NO_SAMPLE.search(path.name)]
    if not paths:
        raise InputError(
            f"{folder}: is no folder with files named *.fastq, *.fq, or those with .gz. "
            "Check the path under `reads:`; the files must be there before the run starts."
        )
    parts = {path: _MATE.fullmatch(_ENDING.sub("", path.name)) for path in paths}
    numbered = {path: found for path, found in parts.items() if found}
    mates = {path: _mate_of(path, found) for path, found in numbered.items()}
    is_paired = any(mate in numbered and _are_mates(path, mate) for path, mate in mates.items())
    only_firsts = all(found and found["mate"].endswith("1") for found in parts.values())
    for path, mate in mates.items():
        if mate not in numbered and (is_paired or numbered[path]["mate"] == "R2"):
            raise InputError(f"{path}: its mate {mate.name} is missing. Add it, or move this file.")

    samples: dict[str, Reads] = defaultdict(Reads)
    for path in paths:
        if path in numbered and (is_paired or only_firsts):
            if numbered[path]["mate"].endswith("1"):
                samples[numbered[path]["sample"]].first.append(path)
                samples[numbered[path]["sample"]].second.extend([mates[path]] * is_paired)
        else:
            samples[_ENDING.sub("", path.name)].first.append(path)
    for sample, reads in samples.items():
        _check_lanes(sample, reads)
    return dict(samples)


def _mate_of(path: Path, name: re.Match[str]) -> Path:
    letters = list(path.name)
    for at in (name.end(part) - 1 for part in ("mate", "again") if name[part]):
        letters[at] = {"1": "2", "2": "1"}[letters[at]]
    return path.with_name("".join(letters))


def _are_mates(first: Path, second: Path) -> bool:
    names = []
    for path in (first, second):
        with open_unpacked(path) as stream:
            names.append(b"".join(stream.readline(1000).split()[:1]))
    return names[0] == names[1] or len({re.sub(rb"[/.][12]$", b"", name) for name in names}) == 1


def _check_lanes(sample: str, reads: Reads) -> None:
    """Several files are one sample only as Illumina's numbered lanes or parts."""
    stems = [_ENDING.sub("", path.name) for path in reads.first]
    are_lanes = all(re.search(r"_L?\d{3}(_|$)", stem.removeprefix(sample)) for stem in stems)
    if len(stems) > 1 and not (are_lanes and len(set(stems)) == len(stems)):
        raise InputError(
            f"The sample '{sample}' has the files {listed([str(path) for path in reads.first])}. "
            "Keep one, or one pair, or name them as lanes: NAME_L001_R1.fastq.gz and so on."
        )


def check_reads(reads: Reads) -> int:
    """The number of reads or pairs, once no file is cut short and the mates agree."""
    counts = [_count_reads(path) for path in reads.first]
    for first, second, count in zip(reads.first, reads.second, counts, strict=False):
        if (other := _count_reads(second)) != count:
            raise InputError(
                f"{first} has {count:,} reads, but its mate {second} has {other:,}. "
                f"Copy {second if other < count else first} again: it is cut short."
            )
        if not _are_mates(first, second):
            raise InputError(
                f"{first} and {second} begin with different reads, so they are no mates. "
                "Give the files as they were sequenced, or trimmed as pairs."
            )
    return sum(counts)


def _count_reads(path: Path) -> int:
    with open_unpacked(path) as stream:
        if not (end := stream.read(1)).startswith(b"@"):
            raise InputError(f"{path}: is empty, or no FASTQ file. Copy it again.")
        lines = 0
        while block := stream.read(_BLOCK_BYTES):
            lines += block.count(b"\n")
            end = end[-_BLOCK_BYTES:] + block
    text = end.rstrip()
    lines += 1 - end.count(b"\n", len(text))
    last = [line.strip() for line in text.rsplit(b"\n", _LINES_PER_READ)[-_LINES_PER_READ:]]
    if lines % _LINES_PER_READ or len(last[1]) != len(last[3]):
        raise InputError(f"{path}: is cut short, within a read at line {lines:,}. Copy it again.")
    return lines // _LINES_PER_READ


def split_transcripts(transcripts: Path, fasta: Path, gene_map: Path) -> int:
    """Write the sequences under their bare ids, and each one's gene. Returns the count of genes."""
    genes = set()
    with (
        open_unpacked(transcripts) as stream,
        open(fasta, "w", encoding="utf-8") as sequences,
        open(gene_map, "w", encoding="utf-8") as table,
    ):
        for line in io.TextIOWrapper(stream, "utf-8-sig", "replace"):
            if not (transcript := _TRANSCRIPT.match(line)):
                sequences.write(line.strip() + "\n")
                continue
            if not (found := _GENE.match(line)):
                raise InputError(
                    f"{transcripts}: the header {line.strip()[:80]!r} names no "
                    "gene. Give GENCODE's transcripts or Ensembl's cDNA, and not a genome; or add "
                    "gene=NAME to each header."
                )
            genes.add(gene := found[found.lastindex or 0])
            sequences.write(f">{transcript[1]}\n")
            table.write(f"{gene}\t{transcript[1]}\n")
    if not genes:
        raise InputError(f"{transcripts}: is no FASTA file. Give the transcripts' sequences.")
    return len(genes)
