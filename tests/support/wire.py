"""Raw HTTP to the API, signed by botocore, for what an SDK hides or would not send."""

import http.client
import json
from contextlib import closing
from typing import NamedTuple
from urllib.parse import urlsplit

from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from tests.support.service import ACCESS_KEY_ID, PATIENCE, SECRET_ACCESS_KEY

V = "/2012-09-25"
CREDENTIALS = Credentials(ACCESS_KEY_ID, SECRET_ACCESS_KEY)


class Answer(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def error(self):
        return self.status, self.headers["x-amzn-ErrorType"]


def signer(credentials=CREDENTIALS):
    return SigV4Auth(credentials, "elastictranscoder", "us-east-1")


def sign(url, method, body=b"", headers=None, auth=None):
    """The headers of the signed request."""
    request = AWSRequest(method, url, headers or {}, body)
    (auth or signer()).add_auth(request)
    return dict(request.headers)


def send(url, method="GET", body=b"", headers=None):
    parts = urlsplit(url)
    with closing(http.client.HTTPConnection(parts.netloc, timeout=PATIENCE)) as connection:
        target = url.removeprefix(f"http://{parts.netloc}")
        connection.request(method, target, body or None, headers or {})
        response = connection.getresponse()
        return Answer(response.status, response.headers, response.read())


def call(service, method, path, body=b"", headers=None, auth=None):
    url = service.url + path
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    return send(url, method, data, sign(url, method, data, headers, auth))
