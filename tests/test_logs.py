import json
import logging
import sys

from reelastic import logs


def line(message, *args, **fields):
    record = logging.makeLogRecord({"msg": message, "args": args, "levelname": "INFO", **fields})
    text = logs.JsonFormatter().format(record)
    assert text.isprintable()
    return json.loads(text)


def test_a_line_has_its_own_fields_and_those_of_what_it_is_about():
    with logs.about(job_id="1"), logs.about(task=2):
        inside = line("Chunk %s", "started", request_id="3")
    expected = {"message": "Chunk started", "job_id": "1", "task": 2, "request_id": "3"}
    assert expected.items() <= inside.items()
    assert line("Later").keys() == {"time", "level", "logger", "message"}


def test_neither_users_text_nor_a_stack_trace_can_start_a_line():
    key = 'a\n{"level": "error"}\x1b[2J\u2028'
    try:
        raise ValueError(key)
    except ValueError:
        logged = line("Cannot read %s", key, exc_info=sys.exc_info())
    assert logged["message"] == f"Cannot read {key}"
    assert logged["exception"].startswith("Traceback")
