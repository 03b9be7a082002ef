"""Where the files that come with invarix are, in a checkout or in an installed wheel."""

from pathlib import Path

LIBRARY = Path(__file__).resolve().parent
# The wheel carries Snakefile, config/, envs/, resources/ and workflow/ inside the package.
ROOT = LIBRARY / "project" if (LIBRARY / "project").is_dir() else LIBRARY.parents[1]
