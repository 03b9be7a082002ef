"""Which files of the Gene Expression Omnibus a study needs, and where they are."""

import re
from contextlib import suppress
from pathlib import Path

from isal import igzip

from invarix.errors import InputError
from invarix.sources.catalogue import as_list
from invarix.sources.download import NotFound, list_folder
from invarix.sources.manifest import Fetcher, Spec

BASE = "https://ftp.ncbi.nlm.nih.gov/geo"
_KINDS = {"GSE": "series", "GDS": "datasets", "GPL": "platforms", "GSM": "samples"}


def folder_url(accession: str) -> str:
    stub = re.sub(r"\d{1,3}$", "nnn", accession)
    return f"{BASE}/{_KINDS[accession[:3]]}/{stub}/{accession}"


def fetch_study(spec: Spec, fetcher: Fetcher) -> None:
    accession, wanted = spec["geo"], as_list(spec.get("platform"))
    kind = spec.get("geo_files", "matrix")
    files = fetch_description(accession, wanted, fetcher, soft=kind == "soft")
    platforms = wanted or sorted({found for path in files for found in _platforms(path)})
    if len(platforms) > 1 and not wanted:
        raise InputError(
            f"{accession} has several platforms: {', '.join(platforms)}. Choose with "
            f"`platform: {platforms[0]}`; `invarix inspect {accession}` shows their samples."
        )
    if kind == "cel":
        _fetch_arrays(spec, files[0], platforms, fetcher)
    if "annotation" not in spec:
        for platform in platforms:
            with suppress(NotFound):  # GEO annotates only its curated platforms
                fetch_annotation(platform, fetcher)


def fetch_description(
    accession: str, platforms: list[str], fetcher: Fetcher, soft: bool = False
) -> list[Path]:
    """Fetch the files that hold a study's sample fields and deposited values."""
    if not re.fullmatch(r"(GSE|GDS)\d+", accession):
        raise InputError(f"'{accession}' is not a GEO accession. Give one like GSE10072 or GDS507.")
    folder = folder_url(accession)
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


def fetch_annotation(platform: str, fetcher: Fetcher) -> None:
    fetcher.get("annotation", f"{folder_url(platform)}/annot/{platform}.annot.gz")


def _fetch_matrices(accession: str, platforms: list[str], fetcher: Fetcher) -> list[Path]:
    folder = f"{folder_url(accession)}/matrix/"
    with suppress(NotFound):
        return [fetcher.get("matrix", f"{folder}{accession}_series_matrix.txt.gz")]
    if not platforms:
        listing = " ".join(list_folder(folder, fetcher.mirror))
        platforms = re.findall(rf"{accession}-(GPL\d+)_series_matrix\.txt\.gz", listing)
    found: list[Path] = []
    for platform in platforms:
        try:
            found.append(
                fetcher.get("matrix", f"{folder}{accession}-{platform}_series_matrix.txt.gz")
            )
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


def _fetch_arrays(spec: Spec, description: Path, platforms: list[str], fetcher: Fetcher) -> None:
    accession = spec["geo"]
    if len(platforms) != 1:
        raise InputError(f"{accession}: RMA takes one chip type. Give one `platform:`.")
    series = next(
        iter(_mentions(description, ("!dataset_reference_series",), r"GSE\d+")), accession
    )
    try:
        fetcher.get("cel", f"{folder_url(series)}/suppl/{series}_RAW.tar")
    except NotFound as error:
        address = r'(?i)(?:ftp|https)://ftp\.ncbi\.nlm\.nih\.gov/[^\s"]+\.cel(?:\.gz)?'
        urls = _mentions(description, ("!Sample_supplementary_file",), address)
        try:
            for url in urls:
                fetcher.get("cel", url)
        except NotFound:
            urls = []
        if not urls:
            raise NotFound(
                f"Found no raw CEL files of {accession}. {error} To use the deposited values "
                "instead, set `geo_files: matrix` and their `scale:`."
            ) from None
