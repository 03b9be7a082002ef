"""Find each sample's quantification in a folder: side by side, or one subfolder a sample."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from invarix.errors import InputError
from invarix.formats.expression import Matrix, listed
from invarix.formats.quantification import is_quantification, read_quantifications
from invarix.formats.sample_ids import locate_samples
from invarix.formats.spelling import respelled
from invarix.formats.table_file import read_table

# How the programs end their file names. Of one sample's files, the earliest here is read.
_GENES = (
    r"(rsem\.)?genes\.results",
    r"(rsem\.)?genes\.normalized_results",
    r"quant\.genes\.sf",
    r"(rna_seq\.)?(augmented_)?star_gene_counts\.tsv",
    r"ReadsPerGene\.out\.tab",
    r"(htseq[._-]|feature)?[cC]ounts?(\.txt|\.tsv)?",
)
_TRANSCRIPTS = (
    r"(rsem\.)?isoforms\.results",
    r"(rsem\.)?isoforms\.normalized_results",
    r"(quant\.)?sf",
    r"abundance\.tsv",
)
_RENAMED = r"(?<=\.)(tsv|txt|tab|results)"
_PACKING = re.compile(r"\.(gz|bz2|xz|zip)$")
_DEPTH = 3


def read_folder(
    folder: str | Path,
    sample_ids: Sequence[str] | None = None,
    measure: str | None = None,
    level: str = "gene",
) -> Matrix:
    files = find_quantifications(folder, level)
    _, notes = locate_samples(sample_ids, list(files), str(folder))
    names = respelled(sample_ids or list(files), files)
    matrix = read_quantifications({name: files[name] for name in names}, measure)
    return replace(matrix, notes=[*notes, *matrix.notes])


def find_quantifications(folder: str | Path, level: str = "gene") -> dict[str, Path]:
    """Each sample's file. `level` chooses between a sample's gene and transcript files."""
    folder = Path(folder)
    if not folder.is_dir():
        raise InputError(f"{folder}: is no folder. Check the path.")
    endings = (*_TRANSCRIPTS, *_GENES) if level == "transcript" else (*_GENES, *_TRANSCRIPTS)
    paths = _files_under(folder)
    found = [(*ending, path) for path in paths if (ending := _split_name(path, endings))]
    found = found or [
        (*ending, path)
        for path in paths
        if (ending := _split_name(path, [_RENAMED])) and is_quantification(read_table(path))
    ]
    if not found:
        raise InputError(
            f"{folder}: holds no quantifications, such as S1.genes.results, S1/quant.sf or "
            "S1/abundance.tsv. Name the folder that holds one file or subfolder for each sample."
        )
    stems: dict[Path, set[str]] = {}
    for _, stem, path in found:
        stems.setdefault(_top_folder(path, folder), set()).add(stem)
    chosen: dict[str, tuple[int, Path]] = {}
    for rank, stem, path in sorted(found):
        top = _top_folder(path, folder)
        own_folder = top != folder and len(stems[top]) == 1 and len(stems) > 1
        name = top.name if own_folder else stem or path.absolute().parent.name
        if name in chosen and chosen[name][0] == rank:
            both = [str(file.relative_to(folder)) for file in (chosen[name][1], path)]
            raise InputError(f"{folder}: sample '{name}' has two files, {listed(both)}. Keep one.")
        chosen.setdefault(name, (rank, path))
    return {name: chosen[name][1] for name in sorted(chosen)}


def sample_name(path: str | Path) -> str:
    """The file's name less the program's ending or, if nothing is left, its folder's name."""
    path = Path(path)
    _, stem = _split_name(path, (*_GENES, *_TRANSCRIPTS, _RENAMED)) or (0, path.stem)
    return stem or path.absolute().parent.name


def _split_name(path: Path, endings: Sequence[str]) -> tuple[int, str] | None:
    name = _PACKING.sub("", path.name)
    for rank, ending in enumerate(endings):
        edge = "" if ending.startswith("Reads") else r"(?<![^._-])"
        if found := re.search(f"{edge}{ending}$", name):
            return rank, name[: found.start()].rstrip("._-")
    return None


def _files_under(folder: Path) -> list[Path]:
    files = []
    for parent, subfolders, names in os.walk(folder, followlinks=True):
        deep = len(Path(parent).relative_to(folder).parts) >= _DEPTH
        subfolders[:] = [name for name in subfolders if not deep and not name.startswith(".")]
        files += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(files)


def _top_folder(path: Path, folder: Path) -> Path:
    parts = path.relative_to(folder).parts
    return folder / parts[0] if len(parts) > 1 else folder
