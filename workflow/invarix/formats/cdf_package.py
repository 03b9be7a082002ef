"""Chip layouts as Bioconductor and Brainarray ship them: R environments in an .rda file."""

import warnings
from collections.abc import Mapping

import numpy as np

from invarix.errors import InputError
from invarix.formats.cdf import Definition


def read_r_layout(content: bytes, where: str) -> Definition:
    import rdata  # slow to import, and needed only until the layout is cached

    try:
        with warnings.catch_warnings(action="ignore"):
            objects = rdata.conversion.convert(rdata.parser.parse_data(content, extension=".rda"))
        environments = {key: value for key, value in objects.items() if isinstance(value, Mapping)}
        # makecdfenv saves two: NAMEcdf with the probe sets, and NAMEdim with the chip's size.
        sizes = [environments.pop(key) for key in list(environments) if "NCOL" in environments[key]]
        ((name, matrices),) = environments.items()
        columns, rows = (int(sizes[0][key][0]) if sizes else 0 for key in ("NCOL", "NROW"))
        probe_sets = []
        for probe_set, matrix in matrices.items():
            cells = np.asarray(matrix, float)[:, 0]  # PM, from 1; R's NA is NaN or negative
            probe_sets.append((str(probe_set), cells[cells > 0].astype(np.int64) - 1))
    except Exception:  # rdata has no error type of its own, and fails in many ways
        raise InputError(
            f"{where}: not a chip layout, or a damaged one. Give a CDF file, or a Bioconductor "
            "cdf package (its .tar.gz, or the .rda file in its data folder)."
        ) from None
    return Definition(str(name), columns, rows, probe_sets)
