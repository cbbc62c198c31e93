"""An HTTP relay to put before a test's own server, to count what passes and to break it."""

import http.client
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

_ERRORS = {409: (409, "ConditionalRequestConflict"), 503: (503, "SlowDown")}


class Proxy:
    """`fault(request)` may give an error to answer with, or "lose" or "cut" for the reply.

    An error is 409, 503, or a tuple of a status, S3's code and perhaps headers.
    """

    def __init__(self, upstream):
        self.upstream = urlsplit(upstream).netloc
        self.fault = lambda request: None
        self.requests = []
        self.bytes_down = 0
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Relay)
        self._server.proxy = self
        self._server.handle_error = lambda *_: None  # clients hang up on purpose
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def fail(self, how, when=lambda request: True, times=1):
        left = iter(range(times))
        self.fault = lambda request: when(request) and next(left, None) is not None and how


class _Relay(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def relay(self):
        proxy = self.server.proxy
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
