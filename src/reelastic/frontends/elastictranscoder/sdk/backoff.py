"""When a client repeats a request, and after how long."""

import random
import time
from typing import Any

from botocore.exceptions import ConnectionError, HTTPClientError, SSLError

from reelastic.frontends.elastictranscoder.api_errors import API_ERRORS

# Ten doublings from 50 ms, stretched a little by jitter, come to about a minute.
_FIRST_DELAY = 0.05
_RETRIES = 10
_JITTER = (1.0, 1.3)
_PATIENCE = 60  # ends it sooner where the tries themselves are slow


def delay_before_retry(
    attempts: int,
    response: tuple[Any, dict[str, Any]] | None,
    caught_exception: Exception | None,
    request_dict: dict[str, Any],
    **_: object,
) -> float | None:
    """Handles botocore's `needs-retry` event: seconds to sleep, or None to stop."""
    if not _may_pass(response, caught_exception):
        return None
    first_failure = request_dict["context"].setdefault("first_failure", time.monotonic())
    if attempts > _RETRIES or time.monotonic() - first_failure > _PATIENCE:
        return None
    return _FIRST_DELAY * 2.0 ** (attempts - 1) * random.uniform(*_JITTER)


def _may_pass(response: tuple[Any, dict[str, Any]] | None, exception: Exception | None) -> bool:
    if response is None:  # the server may be restarting; a bad certificate will stay bad
        unreachable = isinstance(exception, ConnectionError | HTTPClientError)
        return unreachable and not isinstance(exception, SSLError)
    http, parsed = response
    known = API_ERRORS.get(parsed.get("Error", {}).get("Code"))
    return known.retry if known else http.status_code >= 500  # from a proxy, say
