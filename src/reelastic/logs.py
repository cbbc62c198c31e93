"""Structured logs: one JSON object a line, on standard error."""

import json
import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from types import MappingProxyType

_subject: ContextVar[Mapping[str, object]] = ContextVar("subject", default=MappingProxyType({}))

# What every record has; anything else was passed as `extra`. uvicorn adds the last.
_STANDARD = {*vars(logging.makeLogRecord({})), "message", "color_message"}

_encode = json.JSONEncoder(default=str).encode


@contextmanager
def about(**fields: object) -> Iterator[None]:
    """Adds `fields`, such as `job_id`, to every line that is logged inside."""
    token = _subject.set({**_subject.get(), **fields})
    try:
        yield
    finally:
        _subject.reset(token)


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **_subject.get(),
            **{name: value for name, value in vars(record).items() if name not in _STANDARD},
        }
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return _encode(line)


def configure(level: str = "info") -> None:
    """Libraries log only warnings: at lower levels some of them print requests and keys."""
    # The logging manual's advice for speed: no line shows its caller, thread or process.
    logging._srcfile = None
    logging.logThreads = logging.logProcesses = logging.logMultiprocessing = False
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("reelastic").setLevel(level.upper())
    logging.captureWarnings(True)
