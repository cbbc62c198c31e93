"""An application's endpoint for notifications."""

import json
from base64 import b64decode
from http.server import BaseHTTPRequestHandler

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding

from tests.support.loopback import LoopbackServer


def check_signature(envelope, certificate):
    """By the steps that SNS documents; raises InvalidSignature."""
    names = ("Message", "MessageId", "Subject", "Timestamp", "TopicArn", "Type")
    text = "".join(f"{name}\n{envelope[name]}\n" for name in names)
    digest = {"1": hashes.SHA1, "2": hashes.SHA256}[envelope["SignatureVersion"]]
    key = x509.load_pem_x509_certificate(certificate).public_key()
    key.verify(b64decode(envelope["Signature"]), text.encode(), padding.PKCS1v15(), digest())


class Receiver(LoopbackServer):
    """Answers with `status`, or `status(path)`, and keeps each (path, headers, envelope)."""

    def __init__(self, status=200):
        self.status = status
        self.requests = []
        super().__init__(_Handler)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        receiver = self.server.owner
        envelope = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status = receiver.status
        receiver.requests.append((self.path, self.headers, envelope))
        self.send_response_only(status(self.path) if callable(status) else status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()
