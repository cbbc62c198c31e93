"""An HTTP relay to put before a test's own server, to count what passes and to break it."""

import http.client
from http.server import BaseHTTPRequestHandler
from urllib.parse import urlsplit

from tests.support.loopback import LoopbackServer

_ERRORS = {409: (409, "ConditionalRequestConflict"), 503: (503, "SlowDown")}


class Proxy(LoopbackServer):
    """`fault(request)` may give an error to answer with, or "lose" or "cut" for the reply.

    An error is 409, 503, or a tuple of a status, S3's code and perhaps headers.
    """

    def __init__(self, upstream):
        self.upstream = urlsplit(upstream).netloc
        self.fault = lambda request: None
        self.requests = []
        self.bytes_down = 0
        super().__init__(_Relay)
        self._server.handle_error = lambda *_: None  # clients hang up on purpose

    def fail(self, how, when=lambda request: True, times=1):
        left = iter(range(times))
        self.fault = lambda request: when(request) and next(left, None) is not None and how


class _Relay(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def relay(self):
        proxy = self.server.owner
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        proxy.requests.append((self.command, self.path))
        fault = proxy.fault(self)
        if isinstance(fault, tuple) or fault in _ERRORS:
            self._refuse(*fault if isinstance(fault, tuple) else _ERRORS[fault])
            return
        upstream = http.client.HTTPConnection(proxy.upstream)
        upstream.request(self.command, self.path, self.body, dict(self.headers))
        reply = upstream.getresponse()
        body = reply.read()
        upstream.close()
        proxy.bytes_down += len(body)
        headers = [pair for pair in reply.getheaders() if pair[0].lower() != "transfer-encoding"]
        if "Content-Length" not in reply.headers:
            headers.append(("Content-Length", str(len(body))))
        if fault != "lose":
            self._answer(reply.status, headers, body[: len(body) // 2] if fault else body)
        self.close_connection |= bool(fault)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay

    def _refuse(self, status, code, headers=()):
        body = b"" if self.command == "HEAD" else f"<Error><Code>{code}</Code></Error>".encode()
        self._answer(status, [*dict(headers).items(), ("Content-Length", str(len(body)))], body)

    def _answer(self, status, headers, body):
        self.send_response_only(status)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
