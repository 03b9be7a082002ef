"""Cohorts in the user's own files, and the two that come with invarix."""

from pathlib import Path

from invarix.sources.catalogue import bundled_files
from invarix.sources.listing import Listing, Measurements, take
from invarix.sources.manifest import Manifest, Spec, paths
from invarix.sources.own_tables import load_table, sample_fields


def list_local(spec: Spec, manifest: Manifest) -> Listing:
    if "bundled" in spec:
        files = {key: str(path) for key, path in bundled_files(spec["bundled"]).items()}
        return Listing.of(f"dataset '{spec['name']}'", load_table(spec | files))
    if "expression" in spec:
        return Listing.of(spec.get("samples") or spec["expression"], load_table(spec))
    if "quantifications" in spec:
        from invarix.sources.own_tables import load_quantifications

        return Listing.of(spec["samples"], load_quantifications(spec))
    return _list_arrays(spec, manifest)


def layout_of(spec: Spec, manifest: Manifest) -> Path:
    return Path(spec["layout"]) if "layout" in spec else paths(manifest, "layout")[0]


def _list_arrays(spec: Spec, manifest: Manifest) -> Listing:
    from invarix.io.affymetrix.cel_files import open_cel_files, sample_name
    from invarix.sources.raw_arrays import load_arrays

    with open_cel_files(spec["cel"]) as files:
        names = [name for file in files for name in (file.name, sample_name(file.name))]
    fields = sample_fields(spec, names)

    def summarise(rows: list[int]) -> Measurements:
        return load_arrays(Path(spec["cel"]), take(fields, rows), layout_of(spec, manifest))

    return Listing(spec["samples"], fields, summarise)
