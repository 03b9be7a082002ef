"""The plan of a run, and its stages: one module for each rule file, one function for each rule.

A stage reads its files, calls the library and writes. What it alone needs it imports in its own
body, so that a job loads only what it uses and reruns only when that changes.
"""

from pathlib import Path
from typing import Annotated

In = Annotated[Path, "input"]
Out = Annotated[Path, "output"]
