"""Programs that pip cannot install. Without one a test skips; under CI it fails."""

import os
import shutil

import pytest


def need(found, what):
    """Returns `found` unless it is false."""
    if not found:
        if os.environ.get("CI"):
            pytest.fail(f"CI must provide {what}", pytrace=False)
        pytest.skip(f"needs {what}")
    return found


def need_program(*names):
    """The path of the first of these that is on PATH."""
    paths = filter(None, map(shutil.which, names))
    return need(next(paths, None), f"{' or '.join(names)} on PATH")
