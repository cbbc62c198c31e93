"""A thread that does one thing again and again."""

import logging
import threading
from collections.abc import Callable

from sqlalchemy.exc import OperationalError

from reelastic.db.database import DatabaseError
from reelastic.workflow.ledger import Abandoned

log = logging.getLogger(__name__)


class Loop:
    """Runs `turn` at the start, when woken, and `seconds` after its last end, faults or not."""

    def __init__(self, name: str, seconds: float, turn: Callable[[], None]) -> None:
        self._name = name
        self._seconds = seconds
        self._turn = turn
        self._woken = threading.Event()

    def start(self) -> None:
        threading.Thread(target=self._run, name=self._name, daemon=True).start()

    def wake(self) -> None:
        self._woken.set()

    def _run(self) -> None:
        while True:
            self._woken.clear()
            try:
                self._turn()
            except Abandoned:
                return
            except (
                DatabaseError,
                OperationalError,
            ) as error:  # the heartbeat reports an outage, once
                log.debug("The %s loop cannot use the database: %s", self._name, error)
            except Exception:
                log.exception("The %s loop failed, and goes on", self._name)
            self._woken.wait(self._seconds)
