"""A folder of per-sample RNA-Seq files and its sample sheet."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from invarix.cohorts.measurements import Measurements
from invarix.cohorts.tables import hashes_of, reading_of, sample_fields
from invarix.errors import InputError
from invarix.files import sha256_of
from invarix.formats.quantification import NORMALISED_MEASURES
from invarix.formats.quantification_folder import find_quantifications, read_folder


def load_quantifications(spec: Mapping[str, Any]) -> Measurements:
    folder, level = Path(spec["quantifications"]), spec.get("level", "gene")
    files = find_quantifications(folder, level)
    sheet = sample_fields(spec, files)
    measure = spec.get("measure", "tpm" if spec.get("normalise") == "tpm" else None)
    matrix = read_folder(folder, sheet["sample"], measure, level)
    if spec.get("scale") == "log2":
        raise InputError(
            f"{folder}: `scale: log2` is declared, but the files hold {matrix.measure}, which is "
            "no logarithm. Remove `scale`."
        )
    raw = matrix.scale == "counts" and matrix.measure not in NORMALISED_MEASURES
    if raw and spec.get("normalise") == "tpm":
        raise InputError(f"{folder}: `normalise: tpm` reads the files' own TPM. Remove `measure`.")
    used = [files[sample] for sample in matrix.samples]
    inputs = {path.relative_to(folder).as_posix(): sha256_of(path) for path in used}
    # Normalised counts are named, so that raw counts are never taken for them in prediction.
    measure = measure if raw else measure or matrix.measure
    return Measurements(
        matrix.values,
        matrix.features,
        sheet,
        spec.get("scale", "linear") if measure == "tpm" else matrix.scale or "counts",
        matrix.symbols,
        matrix.notes,
        inputs | hashes_of(Path(spec["samples"])),
        normalise="upper-quartile" if raw else "none",
        reading={"level": level} | reading_of(matrix, measure),
    )
