"""A web server on loopback that serves byte ranges, and misbehaves when it is told to."""

import contextlib
import re
import ssl
import zlib
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler
from ipaddress import ip_address
from urllib.parse import urlsplit

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.loopback import LoopbackServer


class Reply:
    def __init__(self, status, headers=(), body=b""):
        self.status, self.body = status, body
        self.headers = {"Content-Length": len(body), **dict(headers)}


class WebServer(LoopbackServer):
    """`files` has the content for each path, or path and query.

    `alter(request, reply)` may change a reply, or give another. `requests` keeps (target, headers).
    """

    def __init__(self, certificate=None):
        self.files, self.requests = {}, []
        self.alter = lambda request, reply: None
        super().__init__(_Handler)
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
            self.url = f"https://{self.host}"


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        web = self.server.owner
        web.requests.append((self.path, self.headers))
        self._send(self._ranged(web.files.get(self.path, web.files.get(urlsplit(self.path).path))))

    def do_POST(self):
        """For a subclass of the server that has `answer(request, body)`."""
        web = self.server.owner
        web.requests.append((self.path, self.headers))
        self.body = self.rfile.read(int(self.headers["Content-Length"]))
        self._send(web.answer(self, self.body))

    def _send(self, reply):
        reply = self.server.owner.alter(self, reply) or reply
        self.close_connection = len(reply.body) != reply.headers.get("Content-Length")
        with contextlib.suppress(OSError):
            self.send_response_only(reply.status)
            for name, value in reply.headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(reply.body)

    def _ranged(self, content):
        if content is None:
            return Reply(404)
        first, last, *_ = *map(int, re.findall(r"\d+", self.headers["Range"])), len(content)
        if not (body := content[first : last + 1]):
            return Reply(416, {"Content-Range": f"bytes */{len(content)}"})
        span = f"bytes {first}-{first + len(body) - 1}/{len(content)}"
        return Reply(206, {"Content-Range": span, "ETag": f'"{zlib.crc32(content)}"'}, body)

    def handle(self):
        with contextlib.suppress(OSError):  # clients hang up on replies that they cannot use
            super().handle()


def make_certificate(path):
    """A self-signed one for 127.0.0.1, with its key."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "test")])
    now, day = datetime.now(UTC), timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(
            x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), False
        )
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    plain = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(certificate.public_bytes(pem) + plain)
    return path
