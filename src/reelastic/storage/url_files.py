"""The private temporary files by which signed URLs reach media processes."""

import contextlib
import shutil
import tempfile
import time
from pathlib import Path

URL_SECONDS = 900  # how long a URL is valid
_PREFIX = "reelastic-url-"


def new_url_file() -> Path:
    return Path(tempfile.mkdtemp(prefix=_PREFIX), "url")


def sweep_url_files() -> None:
    """Removes those that killed processes left. One in use is renewed long before it expires."""
    with contextlib.suppress(OSError):  # on a full disk, Python finds no temporary folder
        for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
            if folder.lstat().st_mtime < time.time() - URL_SECONDS:
                shutil.rmtree(folder, ignore_errors=True)
