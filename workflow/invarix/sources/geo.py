"""A GEO study as a cohort: its deposited values, NCBI's counts, or RMA of its raw arrays."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from isal import igzip

from invarix.dataset import Columns, Dataset, stack_rows, take_rows
from invarix.errors import InputError, listed, printable
from invarix.io.download import NotFound, download, list_folder
from invarix.io.geo import read_family, read_gds, read_series_matrix
from invarix.io.ids import tidy_features
from invarix.preprocess.genes import positions_of
from invarix.preprocess.labels import label_fields, label_samples
from invarix.sources.fetch import Fetcher, Manifest, geo_folder, paths
from invarix.spec import DatasetSpec

_COUNTS = "www.ncbi.nlm.nih.gov/geo/download"
_CEL_ADDRESS = re.compile(r"(?i)(?:ftp|https)://ftp\.ncbi\.nlm\.nih\.gov/[^\s;]+\.cel(?:\.gz)?")
_NO_ARRAYS = "To use the deposited values instead, set `geo_files: matrix` and their `scale:`."
_VALUES_SHOWN = 10
_CHARACTERS_SHOWN = 100


def fetch(spec: DatasetSpec, fetcher: Fetcher) -> None:
    accession = str(spec.geo)
    files = fetch_description(accession, spec.platform, fetcher, soft=spec.geo_files == "soft")
    platforms = spec.platform or sorted({found for path in files for found in _platforms(path)})
    if len(platforms) > 1 and not spec.platform:
        raise InputError(
            f"{accession} has several platforms: {', '.join(platforms)}. Choose with "
            f"`platform: {platforms[0]}`; `invarix inspect {accession}` shows their samples."
        )
    if spec.geo_files == "cel":
        _fetch_arrays(spec, files[0], fetcher)
    elif _mentions(files[0], ("!Sample_library_strategy",), "RNA-Seq"):
        tables = _tables(spec, fetcher.manifest)
        if not all(table.features for table in tables) and _is_rna_seq(tables):
            _fetch_counts(spec, fetcher)
            return
    if not spec.annotation:
        has_tables = bool(paths(fetcher.manifest, "family"))  # the submitter's, within the file
        for platform in platforms:
            fetcher.get_annotation(platform, optional=True, submitters=not has_tables)


def fetch_description(
    accession: str, platforms: list[str], fetcher: Fetcher, soft: bool = False
) -> list[Path]:
    """Fetch the files that hold a study's sample fields and deposited values."""
    if not re.fullmatch(r"(GSE|GDS)\d+", accession):
        raise InputError(f"'{accession}' is not a GEO accession. Give one like GSE10072 or GDS507.")
    folder = geo_folder(accession)
    if accession.startswith("GDS"):
        return [fetcher.get("gds", f"{folder}/soft/{accession}.soft.gz")]
    if not soft and (matrices := _fetch_matrices(accession, platforms, fetcher)):
        return matrices
    try:
        return [fetcher.get("family", f"{folder}/soft/{accession}_family.soft.gz")]
    except NotFound as error:
        if soft:
            raise
        raise NotFound(
            f"Found no series matrix of {' '.join([accession, *platforms])} under "
            f"{folder}/matrix/, and no SOFT file. {error}"
        ) from None


def _fetch_matrices(accession: str, platforms: list[str], fetcher: Fetcher) -> list[Path]:
    folder = f"{geo_folder(accession)}/matrix/"
    with suppress(NotFound):
        return [fetcher.get("matrix", f"{folder}{accession}_series_matrix.txt.gz")]
    names = [f"{accession}-{platform}_series_matrix.txt.gz" for platform in platforms]
    pattern = rf"{accession}(-GPL\d+)?_series_matrix\.txt\.gz"
    found: list[Path] = []
    for name in names or list_folder(folder, fetcher.mirror, pattern):
        try:
            found.append(fetcher.get("matrix", folder + name, doubt_404=True))
        except NotFound:
            if found:
                raise
            break
    return found


def _mentions(path: Path, keys: tuple[str, ...], pattern: str) -> list[str]:
    """What `pattern` finds in the header lines that start with one of `keys`."""
    found = []
    with igzip.open(path, "rt", encoding="utf-8", errors="replace") as lines:
        for line in lines:
            if line.startswith(keys):
                found += re.findall(pattern, line)
            elif line.startswith(("!series_matrix_table_begin", "!dataset_table_begin")):
                break
    return list(dict.fromkeys(found))


def _platforms(path: Path) -> list[str]:
    return _mentions(path, ("!Sample_platform_id", "!dataset_platform "), r"GPL\d+")


def _is_rna_seq(tables: list[Dataset]) -> bool:
    return any("RNA-Seq" in table.sample_table.get("library_strategy", []) for table in tables)


def _fetch_counts(spec: DatasetSpec, fetcher: Fetcher) -> None:
    name = f"{spec.geo}_raw_counts_GRCh38.p13_NCBI.tsv.gz"
    url = f"https://{_COUNTS}/?type=rnaseq_counts&acc={spec.geo}&format=file&file={name}"
    try:
        fetcher.get("counts", url, stored_as=f"{_COUNTS}/{name}", doubt_404=True)
    except NotFound as error:
        raise NotFound(
            f"{spec.geo} has no table of values, and no counts by NCBI were found: it computes "
            f"them for most human series. {error} Or download the series' supplementary counts, "
            "and give them as `expression:` with a sample sheet."
        ) from None


def _fetch_arrays(spec: DatasetSpec, description: Path, fetcher: Fetcher) -> None:
    """All that can be wrong with the settings is found before the large download."""
    from invarix.sources.raw_arrays import check_chip, fetch_layout_of

    tables = _tables(spec, fetcher.manifest)
    if len(tables) != 1:
        raise InputError(f"{spec.geo}: RMA takes one chip type. Give one `platform:`.")
    chosen = label_fields(tables[0].sample_table, spec)
    references = _mentions(description, ("!dataset_reference_series",), r"GSE\d+")
    series = references[0] if references else str(spec.geo)
    fields = chosen.sample_table
    if references:  # a curated dataset lists no files, but its series does
        fields = _fields_in(series, tables[0].reading["platform"], chosen.samples, fetcher)
    urls = _array_addresses(fields, series)
    if urls:
        with suppress(NotFound):  # a mirror may hold the archive alone
            check_chip(download(urls[0], fetcher.folder, fetcher.mirror), spec.layout, fetcher)

    try:
        fetcher.get("cel", f"{geo_folder(series)}/suppl/{series}_RAW.tar")
    except NotFound as error:
        try:
            for url in urls:
                fetcher.get("cel", url, doubt_404=True)
        except NotFound:
            urls = []
        if not urls:
            raise NotFound(f"Found no raw CEL files of {spec.geo}. {error} {_NO_ARRAYS}") from None
    if not spec.layout:
        fetch_layout_of(chosen, paths(fetcher.manifest, "cel"), fetcher)


def _fields_in(series: str, platform: str, samples: list[str], fetcher: Fetcher) -> Columns:
    """The series' own fields of these samples, if it has a series matrix."""
    unlisted = Fetcher(fetcher.folder, fetcher.mirror)
    for path in _fetch_matrices(series, [platform], unlisted):
        fields = read_series_matrix(path).sample_table
        return take_rows(fields, [i for i, name in enumerate(fields["sample"]) if name in samples])
    return {}


def _array_addresses(fields: Columns, accession: str) -> list[str]:
    """Of each sample's CEL file. None where the study does not list its samples' files."""
    lists = [cells for name, cells in fields.items() if name.startswith("supplementary_file")]
    if not lists:
        return []
    found = [_CEL_ADDRESS.findall(" ".join(cells)) for cells in zip(*lists, strict=True)]
    if lacking := [name for name, urls in zip(fields["sample"], found, strict=True) if not urls]:
        mend = _NO_ARRAYS if len(lacking) == len(found) else "List them under `exclude:`."
        raise InputError(f"{accession} has no Affymetrix CEL file of {listed(lacking)}. {mend}")
    return [url for urls in found for url in urls]


def read_tables(manifest: Manifest) -> list[Dataset]:
    if matrices := paths(manifest, "matrix"):
        return [read_series_matrix(path) for path in matrices]
    if curated := paths(manifest, "gds"):
        return [read_gds(curated[0])]
    return read_family(paths(manifest, "family")[0])


def choose_platforms(tables: list[Dataset], wanted: list[str], accession: str) -> list[Dataset]:
    by_platform = {table.reading["platform"]: table for table in tables}
    if unknown := [platform for platform in wanted if platform not in by_platform]:
        raise InputError(
            f"{accession} has no samples on {', '.join(unknown)}. "
            f"Set `platform:` to {' or '.join(by_platform)}."
        )
    return [by_platform[platform] for platform in sorted(set(wanted) or by_platform)]


def _tables(spec: DatasetSpec, manifest: Manifest) -> list[Dataset]:
    tables = choose_platforms(read_tables(manifest), spec.platform, str(spec.geo))
    if not spec.label and not spec.class_words:
        raise InputError(
            f"{spec.geo}: say which field holds the class, with `label:`. "
            f"`invarix inspect {spec.geo}` lists the fields and their values."
        )
    return tables


def load(spec: DatasetSpec, manifest: Manifest) -> Dataset:
    tables = _tables(spec, manifest)
    first, fields = tables[0], stack_rows([table.sample_table for table in tables])
    if spec.geo_files == "cel":
        from invarix.sources.raw_arrays import with_rma

        layout = spec.layout or paths(manifest, "layout")[0]
        cohort = with_rma(label_fields(fields, spec), paths(manifest, "cel"), layout)
        if symbols := _symbols(first, cohort.features):
            cohort = cohort.with_columns(symbol=symbols)
    elif counts := paths(manifest, "counts"):
        cohort = label_samples(_counted(fields, counts[0], spec), spec)
    else:
        cohort = label_samples(_deposited(tables, fields, spec), spec)
    title, pubmed = first.reading["title"], first.reading["pubmed"]
    articles = f" PubMed {', '.join(pubmed)}." if pubmed else ""
    return replace(cohort, citation=f"{title.rstrip('.')}. GEO {spec.geo}.{articles}")


def _counted(fields: Columns, path: Path, spec: DatasetSpec) -> Dataset:
    """NCBI's counts, which lack the samples that failed its own checks."""
    from invarix.io.matrix import read_matrix

    if spec.normalise == "tpm":
        raise InputError(f"{spec.geo}: NCBI's counts have no lengths. Remove `normalise: tpm`.")
    counts = read_matrix(path)
    kept = take_rows(fields, np.flatnonzero(np.isin(fields["sample"], counts.samples)).tolist())
    notes = ["The values are NCBI's own counts of the reads, by Entrez gene id (GRCh38.p13)."]
    if lacking := [sample for sample in fields["sample"] if sample not in kept["sample"]]:
        notes.append(f"Left out, having no counts by NCBI ({len(lacking)}): {listed(lacking)}.")
    return replace(
        counts.samples_named(kept["sample"]).noting(*notes),
        sample_table=kept,
        scale="counts",
        normalise="upper-quartile",
        reading={},
    )


def _deposited(tables: list[Dataset], fields: Columns, spec: DatasetSpec) -> Dataset:
    accession = str(spec.geo)
    if not all(table.features for table in tables):
        raise InputError(
            f"{accession} has no table of values. Download its "
            "supplementary files and give them as `expression:` with a sample sheet, or for "
            "Affymetrix arrays set `geo_files: cel`."
        )
    parts = [tidy_features(table, accession, repeats_expected=True) for table in tables]
    shared = set.intersection(*(set(part.features) for part in parts))
    features = [feature for feature in parts[0].features if feature in shared]
    notes = [note for part in parts for note in part.notes]
    if len(tables) > 1:
        platforms = " and ".join(table.reading["platform"] for table in tables)
        if 2 * len(shared) < min(len(part.features) for part in parts):
            raise InputError(
                f"{accession}: {platforms} share only {len(shared)} probes. Make one dataset for "
                "each platform, and compare them with `validate_on:`."
            )
        notes.append(f"Kept the {len(shared)} probes that {platforms} share.")
    blocks = [part.matrix[:, positions_of(features, part.features)] for part in parts]
    if "2" in fields.get("channel_count", []):
        notes.append("These are two-channel arrays: the values are ratios to a reference.")
    scale = spec.scale or ("linear" if tables[0].reading.get("value_type") == "count" else "log2")
    symbols = _symbols(tables[0], features)
    return Dataset.of(np.vstack(blocks), features, fields, scale, symbols, notes=notes)


def _symbols(table: Dataset, features: list[str]) -> list[str] | None:
    annotation = table.reading.get("annotation")
    return [annotation.get(feature, "") for feature in features] if annotation else None


def describe_study(
    accession: str, platform: str | None, downloads: Path, mirror: str | None, in_full: bool
) -> str:
    """What `invarix inspect` prints: the samples' fields, from which to write a class rule."""
    platforms, fetcher = [platform] if platform else [], Fetcher(downloads, mirror)
    fetch_description(accession, platforms, fetcher)
    tables = choose_platforms(read_tables(fetcher.manifest), platforms, accession)
    lines = [line for table in tables for line in _describe(accession, table, in_full)]
    lines.append(f"In the config, write `geo: {accession}` and name a field with `label:`.")
    return "\n".join(map(printable, lines))


def _describe(accession: str, table: Dataset, in_full: bool) -> Iterator[str]:
    def shown(text: str) -> str:
        fits = in_full or len(text) <= _CHARACTERS_SHOWN
        return (text if fits else text[:_CHARACTERS_SHOWN] + "...") or "(empty)"

    platform = table.reading["platform"]
    yield f"{accession}: {table.reading['title']}"
    yield f"{platform}: {len(table.samples)} samples, {len(table.features)} features"
    if not table.features and _is_rna_seq([table]):
        yield "This is RNA-Seq: a run fetches NCBI's counts."
    if (known := table.matrix[~np.isnan(table.matrix)]).size:
        yield f"Values run from {known.min():g} to {known.max():g}."
    counts = {name: Counter(values) for name, values in table.sample_table.items()}
    for name in sorted(counts, key=lambda name: len(counts[name])):  # likely labels first
        if len(counts[name]) > 1:
            yield ""
            yield f"{name} ({len(counts[name])} values)"
            for value, count in counts[name].most_common(None if in_full else _VALUES_SHOWN):
                yield f"{count:7}  {shown(value)}"
            if not in_full and len(counts[name]) > _VALUES_SHOWN:
                yield f"         and {len(counts[name]) - _VALUES_SHOWN} more (--all shows them)"
    yield ""
    yield "The same in every sample:"
    for name, values in table.sample_table.items():
        if len(counts[name]) == 1:
            yield f"  {name}: {shown(values[0])}"
    yield ""
