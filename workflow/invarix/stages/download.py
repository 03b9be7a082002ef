"""Fetch what a dataset needs from elsewhere."""

import json
from pathlib import Path
from typing import Any

from invarix.files import atomic_path
from invarix.sources.kinds import fetch_inputs


def run(manifest: str, spec: dict[str, Any], downloads: str, mirror: str | None) -> None:
    fetched = fetch_inputs(spec, Path(downloads), mirror)
    with atomic_path(manifest) as partial:
        partial.write_text(json.dumps(fetched, indent=1, sort_keys=True))
