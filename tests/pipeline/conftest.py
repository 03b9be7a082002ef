import os
import shutil
import subprocess

import pytest


def _lacking(what):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"this test needs {what}")


@pytest.fixture(scope="session")
def program():
    """A function from a program's name to its path. CI must have every one that is asked for."""
    return lambda name: shutil.which(name) or _lacking(name)


@pytest.fixture(scope="session")
def namespaces(program):
    """The start of a command that runs with its own mounts and with no network."""
    command = [program("unshare"), "--mount", "--net"]
    if subprocess.run([*command, "true"], capture_output=True).returncode:
        _lacking("root, to make namespaces")
    return command
