"""Tells at once that a worker on this machine has died: the system frees its file's lock."""

import fcntl
from pathlib import Path


class LockFiles:
    def __init__(self, data: Path) -> None:
        self._folder = data / "workers"

    def hold(self, worker_id: str) -> None:
        """For as long as this object and its process live."""
        self._folder.mkdir(parents=True, exist_ok=True)
        self._held = (self._folder / worker_id).open("w")
        fcntl.flock(self._held, fcntl.LOCK_EX)

    def has_died(self, worker_id: str) -> bool:
        """False if it lives, or if it never ran in this data folder."""
        try:
            with (self._folder / worker_id).open() as file:
                # Shared, so that one who asks is not taken for the worker by another.
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError:
            return False
        return True

    def forget(self, worker_id: str) -> None:
        (self._folder / worker_id).unlink(missing_ok=True)
