"""Per-sample files of RSEM, salmon, kallisto, STAR, HTSeq or featureCounts, and folders of them."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from invarix.dataset import Dataset, Scale
from invarix.errors import InputError, listed
from invarix.io.compressed import read_bytes
from invarix.io.ids import locate_samples, plain, tidy_features
from invarix.io.layout import SAMPLE_TITLE
from invarix.io.numbers import is_number, read_numbers
from invarix.io.table import Table, as_utf8, read_table, split_text

NORMALISED_MEASURES = ("normalized_count",)


# The columns of counts that tell the programs apart: RSEM, TCGA's two, salmon, kallisto, STAR, and
# the name given here to that of HTSeq and featureCounts. Each with the program's column of TPM.
_TPM_BESIDE = {
    "expected_count": "TPM",
    "raw_count": "scaled_estimate",
    "normalized_count": None,
    "NumReads": "TPM",
    "est_counts": "tpm",
    "unstranded": "tpm_unstranded",
    "count": None,
}
_ID_TITLES = ("gene_id", "transcript_id", "isoform_id", "Name", "target_id")
_FEATURE_COUNTS = ["Geneid", "Chr", "Start", "End", "Strand", "Length"]
_ATTRIBUTE = re.compile("[A-Za-z_]+")
_COUNT_MEASURES = {"stranded_first", "stranded_second", *_TPM_BESIDE}


def is_quantification(table: Table) -> bool:
    return _recognise(table) is not None


def read_quantification(table: Table, sample: str, measure: str | None = None) -> Dataset:
    """`measure` is a column's name, or `tpm`; by default, the counts. Ids are not yet tidied."""
    found = _recognise(table) or _feature_counts(table)
    if found is None:
        raise InputError(
            f"{table.name}: is no file of RSEM, salmon, kallisto, STAR, HTSeq or featureCounts. "
            "Give the program's own output, or give a table as `expression`."
        )
    counts, header, body = found
    column = {None: counts, "tpm": _TPM_BESIDE[counts]}.get(measure, measure)
    if column not in header[1:]:
        raise InputError(
            f"{table.name}: has no {measure}; its columns are "
            f"{listed(header[1:], 10)}. Give files that have it, or change `measure`."
        )
    if not body.rows:
        raise InputError(f"{table.name}: has no values below its header. Check that it is whole.")
    features = body.column(0)
    if "protein_coding" in features:
        raise InputError(f"{table.name}: counts biotypes, not genes. Give the counts of genes.")
    values = read_numbers(body, header, [header.index(column)], features, ".")
    if column == "scaled_estimate":
        values *= 1e6  # a share of the transcripts, where the others give TPM
    symbols = None
    if "gene_name" in header:
        symbols = body.column(header.index("gene_name"))
    elif counts in ("raw_count", "normalized_count") and header[0] == "gene_id":
        symbols = [feature.partition("|")[0].strip("?") for feature in features]
    scale: Scale = "counts" if column in _COUNT_MEASURES else "linear"
    return Dataset.of(
        values, features, [sample], scale, symbols, reading={"measure": measure or column}
    )


def read_quantifications(files: Mapping[str, str | Path], measure: str | None = None) -> Dataset:
    """One matrix from each sample's file. All must have the same features, in any order."""
    (sample, first_path), *others = files.items()
    first = read_quantification(read_table(first_path), sample, measure)
    values = np.empty((len(files), len(first.features)))
    values[0] = first.matrix[0]
    for row, (sample, path) in enumerate(others, 1):
        one = read_quantification(read_table(path), sample, measure)
        if one.reading != first.reading:
            raise InputError(
                f"{path}: holds {one.reading['measure']}, but {first_path} holds "
                f"{first.reading['measure']}. "
                "Give the same kind of file for every sample."
            )
        values[row] = one.matrix[0, _order(one.features, first.features, path, first_path)]
    return tidy_features(
        replace(first, matrix=values, sample_table={"sample": list(files)}), first_path
    )


def _order(
    features: list[str], wanted: list[str], path: str | Path, first_path: str | Path
) -> slice | list[int]:
    if features == wanted:
        return slice(None)
    position = {feature: i for i, feature in enumerate(features)}
    odd = sorted(position.keys() ^ set(wanted))
    if odd or not len(position) == len(features) == len(wanted):
        raise InputError(
            f"{path}: has {len(features):,} features and {first_path} has {len(wanted):,}"
            f"{f'; only one has {listed(odd, 3)}' if odd else ', with repeats'}. Check that both "
            "are whole, and quantify every sample against the same annotation."
        )
    return [position[feature] for feature in wanted]


def _recognise(table: Table) -> tuple[str, list[str], Table] | None:
    row = _first_row(table)
    header, body = table.cells(row), table.below(row)
    # STAR and HTSeq write no header, but their summary rows give them away.
    if header[0] == "N_unmapped" and len(header) == 4:
        header, body = ["gene_id", "unstranded", "stranded_first", "stranded_second"], table
    elif (last := table.cells(-1))[0].startswith("__") and len(last) > 1 and not any(last[1:-1]):
        # Between the id and the count stand any attributes asked for, mostly the gene's name.
        attributes = ["gene_name", *(f"attribute {i}" for i in range(2, len(last)))]
        body = table if is_number(header[-1]) else body
        return "count", ["feature", *attributes[: len(last) - 2], "count"], body
    counts = [name for name in header if name in _TPM_BESIDE and name != "count"]
    if header[0] not in _ID_TITLES or len(counts) != 1:
        return None
    long = any(SAMPLE_TITLE.fullmatch(plain(name)) for name in header)  # of many samples
    return None if long else (counts[0], header, body)


def _feature_counts(table: Table) -> tuple[str, list[str], Table] | None:
    row = _first_row(table)
    *header, _ = table.cells(row)
    attributes = header[len(_FEATURE_COUNTS) :]  # of the GTF file, unless they are other samples
    if header != [*_FEATURE_COUNTS, *attributes] or not all(map(_ATTRIBUTE.fullmatch, attributes)):
        return None
    return "count", [*header, "count"], table.below(row)


def _first_row(table: Table) -> int:
    return next((i for i in range(len(table.rows)) if not table.cells(i)[0].startswith("#")), 0)


_COUNTS = r"(htseq[._-]|feature)?[cC]ounts?(\.txt|\.tsv)?"
# How the programs end their file names. Of one sample's files, the earliest here is read.
_GENES = (
    r"(rsem\.)?genes\.results",
    r"(rsem\.)?genes\.normalized_results",
    r"quant\.genes\.sf",
    r"(rna_seq\.)?(augmented_)?star_gene_counts\.tsv",
    r"ReadsPerGene\.out\.tab",
    _COUNTS,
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


def read_found(
    files: Mapping[str, Path],
    folder: str | Path,
    sample_ids: Sequence[str] | None,
    measure: str | None,
    sheet: Collection[str] | None = None,
) -> Dataset:
    names = list(files)
    found, notes = locate_samples(sample_ids, names, str(folder), sheet)
    return read_quantifications({names[i]: files[names[i]] for i in found}, measure).noting(*notes)


def find_quantifications(folder: str | Path, level: str = "gene") -> dict[str, Path]:
    """Each sample's file. `level` chooses between a sample's gene and transcript files."""
    folder = Path(folder)
    if not folder.is_dir():
        raise InputError(f"{folder}: is no folder. Check the path.")
    endings = (*_TRANSCRIPTS, *_GENES) if level == "transcript" else (*_GENES, *_TRANSCRIPTS)
    paths = _files_under(folder)
    found = [(*ending, path) for path in paths if (ending := _split_name(path, endings))]
    vague = endings.index(_COUNTS)
    found = [file for file in found if file[0] != vague or _may_count_genes(file[2])]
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
    inside: dict[Path, list[tuple[int, str, Path]]] = {}
    for file in found:
        inside.setdefault(_top_folder(file[2], folder), []).append(file)
    # A subfolder names the sample unless it holds several, as a pipeline's `salmon/` does.
    of_one = {
        top
        for top, files in inside.items()
        if len({file[1] for file in files}) == 1 and len({file[0] for file in files}) == len(files)
    }
    chosen: dict[str, tuple[int, Path]] = {}
    for rank, stem, path in sorted(found):
        top = _top_folder(path, folder)
        own_folder = top != folder and top in of_one and len(inside) > 1
        name = top.name if own_folder else stem or path.absolute().parent.name
        if name in chosen and chosen[name][0] == rank:
            both = [str(file.relative_to(folder)) for file in (chosen[name][1], path)]
            raise InputError(
                f"{folder}: sample '{name}' has two files, {listed(both)}. "
                "Keep one, or name the subfolder of one program."
            )
        chosen.setdefault(name, (rank, path))
    return {name: chosen[name][1] for name in sorted(chosen)}


def _may_count_genes(path: Path) -> bool:
    """Pipelines also leave counts of biotypes, and tables of all samples, under such names."""
    text = as_utf8(path, read_bytes(path)).rstrip()
    ends = split_text(str(path), b"\n".join([*text.split(b"\n", 5)[:5], text.rpartition(b"\n")[2]]))
    if not ends.rows:
        return True  # to be reported as empty
    merged = not (_recognise(ends) or _feature_counts(ends)) and ends.filled(-1) > 2
    return not merged and b"\nprotein_coding\t" not in text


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
