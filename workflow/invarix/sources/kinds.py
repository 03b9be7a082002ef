"""The registry of sources. A new source is a row here, a key of `DatasetSpec`, and a module.

The module has `load(spec, manifest) -> Dataset`, which labels its samples with `label_samples`.
If the source downloads, it also has `fetch(spec, fetcher)`.
"""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from invarix.files import ROOT
from invarix.spec import DatasetSpec

USUAL_FEATURES = 20_000


class Kind(NamedTuple):
    key: str  # in the config
    module: str
    files: tuple[str, ...] = ()  # the keys that name the user's files and folders
    needs: tuple[str, ...] = ()  # the keys that it cannot do without
    downloads: bool = False
    unless: str | None = None  # the key that makes the download needless
    group: str | None = None  # the field that names the subjects, unless the config says otherwise
    batch: str | None = None  # likewise for the batches, if that field varies
    bytes_per_value: int = 6  # in the user's files, unpacked
    usual_samples: int = 200  # where there are no files to go by


KINDS = (
    Kind(
        "expression",
        "invarix.sources.own_tables",
        files=("expression", "samples"),
        needs=("scale",),
    ),
    Kind(
        "cel",
        "invarix.sources.raw_arrays",
        files=("cel", "samples", "layout"),
        needs=("samples",),
        downloads=True,
        unless="layout",
        bytes_per_value=600,
    ),
    Kind(
        "quantifications",
        "invarix.sources.own_tables",
        files=("quantifications", "samples"),
        needs=("samples",),
        bytes_per_value=100,
    ),
    Kind(
        "reads",
        "invarix.sources.reads",
        files=("reads", "transcripts", "samples"),
        needs=("transcripts", "samples"),
        bytes_per_value=300_000,
    ),
    Kind("geo", "invarix.sources.geo", files=("layout",), downloads=True, batch="platform_id"),
    Kind(
        "tcga",
        "invarix.sources.tcga",
        downloads=True,
        group="patient",
        batch="instrument",
        usual_samples=1000,
    ),
    Kind("studies", "invarix.sources.studies"),
    Kind("published", "invarix.sources.published", downloads=True),
    Kind("bundled", "invarix.sources.own_tables"),
)


def kind_of(spec: DatasetSpec) -> Kind:
    return next(kind for kind in KINDS if getattr(spec, kind.key))


def bundled_files(name: str) -> tuple[Path, Path]:
    """The expression table and the sample sheet of a cohort that comes with invarix."""
    folder = ROOT / "resources" / "bundle" / name
    return folder / "expression.tsv.gz", folder / "samples.tsv"


def local_files(spec: DatasetSpec) -> dict[str, Path]:
    """The user's files and folders, by the config key that names each."""
    own = {key: Path(path) for key in kind_of(spec).files if (path := getattr(spec, key))}
    return own | gene_files(spec)


def gene_files(spec: DatasetSpec) -> dict[str, Path]:
    """Those of them that any source may have, and that hold no values."""
    keys = ("symbols", "genes", "gene_table")
    return {key: Path(path) for key in keys if (path := getattr(spec, key))}


def local_inputs(spec: DatasetSpec) -> list[Path]:
    """The files and folders that a dataset reads and that no download provides."""
    return [*(bundled_files(spec.bundled) if spec.bundled else ()), *local_files(spec).values()]


def source_downloads(spec: DatasetSpec) -> bool:
    kind = kind_of(spec)
    return kind.downloads and not (kind.unless and getattr(spec, kind.unless))


def needs_download(spec: DatasetSpec) -> bool:
    return source_downloads(spec) or bool(spec.annotation)


class Shape(NamedTuple):
    samples: int
    features: int


def estimated_shape(spec: DatasetSpec) -> Shape:
    """From the expected class sizes, or else the bytes of the user's files. For sizing jobs."""
    kind = kind_of(spec)
    if sizes := spec.sizes or spec.cohort_sizes:
        samples = sum(max(size) if isinstance(size, list) else size for size in sizes.values())
    elif spec.bundled or kind.key in kind.files:
        files = set(local_inputs(spec)) - set(gene_files(spec).values())
        values = sum(map(_unpacked_bytes, files)) / kind.bytes_per_value
        if kind.key == "expression" and (listed := _listed_samples(spec)):
            return Shape(listed, max(10, round(values / listed)))
        samples = max(10, round(values / USUAL_FEATURES))
    else:
        samples = kind.usual_samples
    return Shape(samples, USUAL_FEATURES)


def _listed_samples(spec: DatasetSpec) -> int:
    """The rows of a sample sheet in plain text; otherwise zero."""
    sheet = local_files(spec).get("samples")
    if not sheet or sheet.suffix.lower() not in (".csv", ".tsv", ".txt") or not sheet.is_file():
        return 0
    with suppress(OSError):
        return max(len(sheet.read_bytes().splitlines()) - 1, 0)
    return 0


def _unpacked_bytes(path: Path) -> int:
    with suppress(OSError):
        if path.is_dir():
            return sum(map(_unpacked_bytes, path.iterdir()))
        packed = path.suffix.lower() in (".gz", ".bz2", ".xz", ".zip")
        return path.stat().st_size * (3 if packed else 1)
    return 0
