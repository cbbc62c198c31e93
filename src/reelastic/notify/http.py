"""A POST that follows no redirect, reads no reply body and ends on time."""

import contextlib
import http.client
import socket
import ssl
import string
import threading
from base64 import b64encode
from collections.abc import Mapping
from urllib.parse import quote, unquote, urlsplit

SECONDS = 15  # as long as SNS waits


class Undelivered(Exception):
    """Says why, and never quotes the address, which may hold a secret.

    Unless `passing`, trying again is of no use until the settings change.
    """

    def __init__(self, reason: str, *, transient: bool = True) -> None:
        super().__init__(reason)
        self.transient = transient


def post(address: str, headers: Mapping[str, str], body: bytes, seconds: float = SECONDS) -> None:
    url = urlsplit(address)
    if url.username is not None:
        login = f"{unquote(url.username)}:{unquote(url.password or '')}"
        headers = {**headers, "Authorization": f"Basic {b64encode(login.encode()).decode()}"}
    target = quote((url.path or "/") + (url.query and f"?{url.query}"), safe=string.punctuation)
    kind = http.client.HTTPSConnection if url.scheme == "https" else http.client.HTTPConnection
    connection = kind(url.hostname or "", url.port or kind.default_port, timeout=seconds)
    late = threading.Event()

    def hang_up() -> None:
        """A socket's timeout starts anew with each byte, so a trickle would never meet it."""
        late.set()
        with contextlib.suppress(OSError, AttributeError):
            connection.sock.shutdown(socket.SHUT_RDWR)

    timer = threading.Timer(seconds, hang_up)
    timer.daemon = True
    timer.start()
    try:
        connection.connect()
        if late.is_set():
            raise TimeoutError
        connection.request("POST", target, body, headers)
        with connection.getresponse() as reply:
            status = reply.status
        if late.is_set():
            raise TimeoutError
    except (OSError, http.client.HTTPException) as error:
        if late.is_set() or isinstance(error, TimeoutError):
            raise Undelivered(f"The endpoint did not answer within {seconds:g} s.") from None
        raise Undelivered(f"The endpoint could not be reached: {_name(error)}.") from None
    finally:
        timer.cancel()
        connection.close()
    if not 200 <= status < 300:
        note = " Redirects are not followed." if 300 <= status < 400 else ""
        raise Undelivered(f"The endpoint answered HTTP {status}.{note}")


def _name(error: Exception) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted ({error.verify_message})"
    return getattr(error, "strerror", None) or type(error).__name__
