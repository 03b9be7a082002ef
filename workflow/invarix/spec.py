"""One entry under `datasets:`, parsed once. docs/configuration.md explains the keys."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

AUTO = "<auto>"  # `group` or `batch` was not given, which differs from `null`
_ONE_OR_SEVERAL = ("validate_on", "tcga", "platform", "exclude", "ignore_words", "covariates")
# Keys that say what is done with a dataset, and not what it is.
_USE = ("validate_on", "status")
# Keys that describe the samples, and change no value.
_DESIGN = ("group", "group_pattern", "repeated_subjects", "batch", "citation", "note")
_TEST = ("positive", "prevalence", "operating_point")


def as_list(value: Any) -> list[str]:
    """A setting that takes one value or several, as text."""
    if value is None:
        return []
    return [str(item) for item in (value if isinstance(value, list) else [value])]


@dataclass(frozen=True)
class DatasetSpec:
    """A dataset's settings, under the names that they have in the config."""

    name: str
    validate_on: list[str] = field(default_factory=list)

    # The source: exactly one of these, each with its row in sources/kinds.py.
    expression: str | None = None
    cel: str | None = None
    quantifications: str | None = None
    reads: str | None = None
    geo: str | None = None
    tcga: list[str] = field(default_factory=list)
    published: dict[str, Any] = field(default_factory=dict)
    bundled: str | None = None
    studies: list[str] = field(default_factory=list)

    # Local files.
    samples: str | None = None
    transcripts: str | None = None
    layout: str | None = None
    sample_id: str | None = None
    feature_id: str | None = None
    decimal: str | None = None
    worksheet: str | None = None
    samples_worksheet: str | None = None
    measure: str | None = None
    level: str = "gene"

    # GEO and TCGA.
    platform: list[str] = field(default_factory=list)
    geo_files: str = "matrix"
    annotation: str | None = None
    tcga_source: str = "firehose"
    tissue: str | None = None

    # Samples and classes.
    label: str | None = None
    classes: dict[str, Any] | list[Any] | None = None
    class_words: dict[str, Any] = field(default_factory=dict)
    ignore_words: list[str] = field(default_factory=list)
    other_class: str = ""
    where: dict[str, Any] = field(default_factory=dict)
    subset: str | None = None
    exclude: list[str] = field(default_factory=list)
    sizes: dict[str, int | list[int]] | None = None
    cohort_sizes: dict[str, int | list[int]] | None = None
    group: str | None = AUTO
    group_pattern: str | None = None
    repeated_subjects: bool = False
    batch: str | None = AUTO

    # Genes. `gene_table` is set for all datasets, at the top of the config.
    symbols: str | None = None
    genes: str | None = None
    gene_table: str | None = None

    # The diagnostic test.
    positive: str | int | bool | None = None
    prevalence: float | None = None
    operating_point: dict[str, float] = field(default_factory=dict)
    covariates: list[str] = field(default_factory=list)

    # Values.
    scale: Literal["linear", "counts", "log2"] | None = None
    check_scale: bool = True
    normalise: str | None = None
    transform: str | None = None
    drop_controls: bool = False
    merge_probes: str | bool = False

    # Shown in the report.
    citation: str | None = None
    note: str | None = None
    status: str | None = None

    def __post_init__(self) -> None:
        for key in _ONE_OR_SEVERAL:
            object.__setattr__(self, key, as_list(getattr(self, key)))

    @property
    def place(self) -> str:
        """How a message names the source of the samples' fields."""
        return self.samples or self.expression or self.geo or f"dataset '{self.name}'"

    @property
    def column_to_read(self) -> str | None:
        """Of a quantification. TPM needs the transcripts' lengths, so it is read, not computed."""
        return self.measure or ("tpm" if self.normalise == "tpm" else None)

    def settings(self) -> dict[str, Any]:
        """The keys that are set, as JSON. `DatasetSpec(**settings)` is this spec again."""
        unset = asdict(DatasetSpec(name=""))
        return {key: value for key, value in sorted(asdict(self).items()) if value != unset[key]}

    def describing(self) -> dict[str, Any]:
        """The settings on which the finished dataset depends."""
        left_out = _USE if self._has_fields_beside_genes else (*_USE, "covariates")
        return {key: value for key, value in self.settings().items() if key not in left_out}

    def measuring(self) -> dict[str, Any]:
        """The settings on which the choice of samples, their labels and their values depend."""
        named = {"group", "batch"} if self._has_fields_beside_genes else set()
        left_out = {*_DESIGN, *_TEST} - named
        return {key: value for key, value in self.describing().items() if key not in left_out}

    @property
    def _has_fields_beside_genes(self) -> bool:
        """Then only its name tells a batch or a covariate from a gene."""
        return bool(self.expression) and self.samples in (None, self.expression)
