"""Read a dataset's files, check them, and store the dataset for the later stages."""

import json
import logging
from pathlib import Path
from typing import Any

from invarix.sources.load import load_dataset


def run(
    manifests: list[str], dataset: str, spec: dict[str, Any], downloads: str, mirror: str | None
) -> None:
    fetched = json.loads(Path(manifests[0]).read_bytes()) if manifests else {"files": []}
    if not all(Path(file["path"]).exists() for file in fetched["files"]):
        from invarix.sources.kinds import fetch_inputs

        fetched = fetch_inputs(spec, Path(downloads), mirror)  # the folder has been cleared
    cohort = load_dataset(spec, fetched)
    for note in cohort.notes:
        logging.getLogger(__name__).info(note)
    cohort.save(dataset)
