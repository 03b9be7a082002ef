"""A GEO series or curated dataset as a cohort: its deposited values, or RMA of its raw arrays."""

from dataclasses import replace

import numpy as np

from invarix.cohorts.listing import Listing, take
from invarix.cohorts.local import layout_of
from invarix.cohorts.measurements import Measurements
from invarix.errors import InputError
from invarix.formats.features import merge_rows
from invarix.formats.geo_samples import GeoTable, as_columns
from invarix.formats.series_matrix import read_series_matrix
from invarix.sources.catalogue import as_list
from invarix.sources.manifest import Manifest, Spec, paths


def read_tables(manifest: Manifest) -> list[GeoTable]:
    if matrices := paths(manifest, "matrix"):
        return [read_series_matrix(path) for path in matrices]
    from invarix.formats import soft

    if curated := paths(manifest, "gds"):
        return [soft.read_gds(curated[0])]
    return soft.read_family(paths(manifest, "family")[0])


def choose_platforms(tables: list[GeoTable], wanted: list[str], accession: str) -> list[GeoTable]:
    by_platform = {table.platform: table for table in tables}
    if unknown := [platform for platform in wanted if platform not in by_platform]:
        raise InputError(
            f"{accession} has no samples on {', '.join(unknown)}. "
            f"Set `platform:` to {' or '.join(by_platform)}."
        )
    return [by_platform[platform] for platform in sorted(set(wanted) or by_platform)]


def list_geo(spec: Spec, manifest: Manifest) -> Listing:
    accession = spec["geo"]
    tables = choose_platforms(read_tables(manifest), as_list(spec.get("platform")), accession)
    first = tables[0]
    if not spec.keys() & {"label", "class_words"}:
        raise InputError(
            f"{accession}: say which field holds the class, with `label:`. "
            f"`invarix inspect {accession}` lists the fields and their values."
        )
    articles = f" PubMed {', '.join(first.pubmed)}." if first.pubmed else ""
    defaults = {"citation": f"{first.title.rstrip('.')}. GEO {accession}.{articles}"}
    if len(tables) > 1:
        defaults["batch"] = "platform_id"
    if spec.get("geo_files") != "cel":
        return Listing.of(accession, _deposited(tables, spec), **defaults)

    def summarise(rows: list[int]) -> Measurements:
        from invarix.cohorts.arrays import load_arrays

        samples = take(first.samples, rows)
        arrays = load_arrays(paths(manifest, "cel"), samples, layout_of(spec, manifest))
        return replace(arrays, symbols=_symbols(first, arrays.features))

    return Listing(accession, first.samples, summarise, defaults)


def _deposited(tables: list[GeoTable], spec: Spec) -> Measurements:
    accession = spec["geo"]
    if not all(table.features for table in tables):
        raise InputError(
            f"{accession} has no table of values, as is usual for RNA-Seq. Download its "
            "supplementary counts and give them as `expression:` with a sample sheet, or for "
            "Affymetrix arrays set `geo_files: cel`."
        )
    parts = [merge_rows(table.values, table.features) for table in tables]
    shared = set.intersection(*(set(features) for _, features in parts))
    features = [feature for feature in parts[0][1] if feature in shared]
    notes = []
    if repeated := sum(
        len(t.features) - len(part[1]) for t, part in zip(tables, parts, strict=True)
    ):
        notes.append(f"{repeated} rows repeat a probe id and were averaged within each sample.")
    if len(tables) > 1:
        platforms = " and ".join(table.platform for table in tables)
        if 2 * len(shared) < min(len(ids) for _, ids in parts):
            raise InputError(
                f"{accession}: {platforms} share only {len(shared)} probes. Make one dataset for "
                "each platform, and compare them with `validate_on:`."
            )
        notes.append(f"Kept the {len(shared)} probes that {platforms} share.")
    blocks = []
    for values, ids in parts:
        position = {feature: index for index, feature in enumerate(ids)}
        blocks.append(values[:, [position[feature] for feature in features]])
    samples = as_columns(
        [
            dict(zip(table.samples, row, strict=True))
            for table in tables
            for row in zip(*table.samples.values(), strict=True)
        ]
    )
    if "2" in samples.get("channel_count", []):
        notes.append("These are two-channel arrays: the values are ratios to a reference.")
    scale = spec.get("scale", "linear" if tables[0].value_type == "count" else "log2")
    symbols = _symbols(tables[0], features)
    return Measurements(np.vstack(blocks), features, samples, scale, symbols, notes)


def _symbols(table: GeoTable, features: list[str]) -> list[str] | None:
    return [table.symbols.get(feature, "") for feature in features] if table.symbols else None
