"""Requests to URLs that callers name: only to hosts that the operator lists, with no redirects.

A URL's password and query are secrets. No message here quotes them, and no error is chained to
urllib3's, which do.
"""

import contextlib
import ipaddress
import logging
import re
import socket
import ssl
import urllib.request
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from urllib.parse import unquote

import urllib3
from urllib3 import exceptions
from urllib3.util import Url, parse_url

from reelastic.settings import SettingError, Settings
from reelastic.spec.failures import Fault, JobError
from reelastic.spec.locations import Location

# It warns of a faulty reply with the whole URL.
logging.getLogger("urllib3").setLevel(logging.ERROR)

_PORTS = {"http": 80, "https": 443}
_TIMEOUT = urllib3.Timeout(connect=5, read=30)
_CONNECTIONS = 10
_ENTRY = re.compile(
    r"(?:(https?)://)?(\*\.)?([a-z0-9_.-]+|\[[0-9a-f:.]+\])(?::([0-9]{1,5}))?/?", re.IGNORECASE
)
_TRANSIENT_STATUSES = {408, 429, 500, 502, 503, 504}
_STATUSES = {
    401: (Fault.HTTP_UNAUTHORISED, "Check the user and password in the URL."),
    403: (Fault.HTTP_FORBIDDEN, "A signed URL must stay valid until its job has ended."),
    404: (Fault.HTTP_NOT_FOUND, "Check the URL."),
    408: (Fault.HTTP_TRANSFER, ""),
}


class _Host(NamedTuple):
    """An entry of REELASTIC_ALLOWED_HOSTS."""

    scheme: str  # empty for both
    wildcard: bool
    name: str
    port: int | None  # None for the scheme's own

    def admits(self, url: Url) -> bool:
        scheme, host = url.scheme or "", url.host or ""
        return (
            self.scheme in ("", scheme)
            and (host.endswith(f".{self.name}") if self.wildcard else host == self.name)
            and (url.port or _PORTS[scheme]) == (self.port or _PORTS[scheme])
        )


def listed_hosts(settings: Settings) -> list[_Host]:
    """Raises SettingError, so that a mistyped host is found at the start."""
    hosts = []
    for number, text in enumerate((settings.allowed_hosts or "").replace(",", " ").split(), 1):
        if not (match := _ENTRY.fullmatch(text.lower())):
            raise SettingError(
                f"REELASTIC_ALLOWED_HOSTS: entry {number} must have the form media.example.com, "
                "*.example.com, media.example.com:8443 or https://media.example.com"
            )
        scheme, wildcard, name, port = match.groups("")
        hosts.append(_Host(scheme, bool(wildcard), name, int(port) if port else None))
    return hosts


def url_location(text: str) -> Location:
    """One that is malformed fails when it is opened."""
    if not (url := _parsed(text)):
        return Location("http://", "", url=text)
    port = "" if url.port in (None, _PORTS[url.scheme or ""]) else f":{url.port}"
    return Location(f"{url.scheme}://{url.host}{port}", unquote(url.path or "/")[1:], url=text)


def public_url(text: str) -> str:
    """Without its secrets. Of one that is malformed nothing is known to be none."""
    url = _parsed(text)
    return url._replace(auth=None, query=None, fragment=None).url if url else "http://"


def _parsed(text: str) -> Url | None:
    """By the parser that also connects, so that the host that is checked is the one reached."""
    try:
        url = parse_url(text)
    except exceptions.LocationParseError:
        return None
    return url if url.scheme in _PORTS and url.host and url.port != 0 else None


@dataclass(frozen=True)
class Endpoint:
    """A URL that may be reached. It holds all that a process with no settings needs for that."""

    address: str  # as messages show it
    url: Url = field(repr=False)
    by_wildcard: bool
    proxy: str | None = field(repr=False)
    ca_file: str | None
    ca_folder: str | None

    def connect(self) -> "Client":
        return Client(self)

    def error(self, kind: Fault, cause: str = "") -> JobError:
        return JobError(kind, cause, url=self.address)


def allowed(settings: Settings, text: str) -> Endpoint:
    if not (url := _parsed(text)):
        raise JobError(
            Fault.URL_MALFORMED,
            "It needs the form https://HOST/PATH, with any / ? # or @ in a password "
            "percent-encoded.",
        )
    where = url_location(text)
    if not (entries := [host for host in listed_hosts(settings) if host.admits(url)]):
        cause = "The operator can add it to REELASTIC_ALLOWED_HOSTS."
        raise JobError(Fault.HOST_NOT_ALLOWED, cause, url=where.bucket)
    proxy = urllib.request.getproxies().get(url.scheme or "")
    if proxy and urllib.request.proxy_bypass(url.netloc or ""):
        proxy = None
    trusted = ssl.get_default_verify_paths()
    by_wildcard = all(host.wildcard for host in entries)
    return Endpoint(where.address, url, by_wildcard, proxy, trusted.cafile, trusted.capath)


class _Transient(JobError):
    """Another try may succeed."""


def is_transient(error: Exception) -> bool:
    return isinstance(error, _Transient)


class Client:
    """Keeps connections to one endpoint open. Threads may share it."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._url = endpoint.url._replace(auth=None, fragment=None).url
        self._login = _basic(basic_auth=endpoint.url.auth)
        options: dict[str, Any] = {
            "maxsize": _CONNECTIONS,
            "timeout": _TIMEOUT,
            "ca_certs": endpoint.ca_file,
            "ca_cert_dir": endpoint.ca_folder,
        }
        self._pools = urllib3.PoolManager(**options)
        if endpoint.proxy:
            proxy = parse_url(
                endpoint.proxy if "://" in endpoint.proxy else f"http://{endpoint.proxy}"
            )
            login = _basic(proxy_basic_auth=proxy.auth)
            self._pools = urllib3.ProxyManager(proxy.url, proxy_headers=login, **options)
        elif endpoint.by_wildcard:
            pool = self._pools.connection_from_url(self._url)
            pool.ConnectionCls = _remote_only(pool.ConnectionCls, endpoint)

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._pools.connection_from_url(self._url).close()

    @contextlib.contextmanager
    def request(
        self,
        method: str,
        headers: Mapping[str, str],
        body: bytes | None = None,
        also: tuple[int, ...] = (),
    ) -> Iterator[urllib3.BaseHTTPResponse]:
        """One try. Gives a reply of 2xx, or of a status in `also`, with its body unread."""
        reply = None
        try:
            reply = self._pools.urlopen(
                method,
                self._url,
                redirect=False,
                retries=False,
                headers={**self._login, **headers},
                body=body,
                preload_content=False,
                decode_content=False,
            )
            if not (200 <= reply.status < 300 or reply.status in also):
                raise self._refusal(reply.status)
            yield reply
        except exceptions.HTTPError as error:
            raise self._fault(error) from None
        finally:
            if reply is not None:
                reply.close()  # a body that was read whole has given its connection back
                reply.release_conn()

    def broken_off(self) -> JobError:
        return self._error(Fault.HTTP_TRANSFER, "The connection broke off.", True)

    def _refusal(self, status: int) -> JobError:
        kind, remedy = _STATUSES.get(status, (Fault.HTTP_OTHER, ""))
        if 300 <= status < 400:
            kind, remedy = Fault.HTTP_REDIRECT, "Redirects are not followed; give the final URL."
        elif status >= 500:
            kind = Fault.HTTP_SERVER
        cause = f"The server answered {status}. {remedy}".strip()
        return self._error(kind, cause, transient=status in _TRANSIENT_STATUSES)

    def _fault(self, error: Exception) -> JobError:
        reason = error.args[0] if error.args else None
        if isinstance(error, exceptions.ClosedPoolError):  # a read ahead that outlived its reader
            return self._error(Fault.HTTP_TRANSFER, "It was no longer needed.", False)
        if isinstance(error, exceptions.ProxyError):
            return self._error(Fault.HTTP_CONNECTION, "The proxy does not connect to it.", True)
        if isinstance(error, exceptions.LocationParseError):  # raised before any look-up
            return self._error(Fault.HTTP_DNS, "A part of the name is empty or too long.", False)
        if isinstance(error, exceptions.NameResolutionError):
            again = getattr(error.__cause__, "errno", None) == socket.EAI_AGAIN
            return self._error(Fault.HTTP_DNS, "Check the name and the server's DNS.", again)
        if isinstance(error, exceptions.ConnectTimeoutError):  # a refused connection is one too
            said = getattr(error.__cause__, "strerror", None) or "The connection timed out"
            return self._error(Fault.HTTP_CONNECTION, f"{said}.", True)
        if isinstance(error, exceptions.SSLError) and not isinstance(reason, ssl.SSLEOFError):
            said = getattr(reason, "verify_message", None) or getattr(reason, "reason", None)
            cause = (
                f"TLS reports: {(said or 'a certificate for another host').rstrip('.')}. "
                "SSL_CERT_FILE names the authorities that this server trusts."
            )
            return self._error(Fault.HTTP_TLS, cause, False)
        if isinstance(error, exceptions.ReadTimeoutError):
            return self._error(Fault.HTTP_TRANSFER, "The server fell silent.", True)
        return self.broken_off()

    def _error(self, kind: Fault, cause: str, transient: bool) -> JobError:
        return (_Transient if transient else JobError)(kind, cause, url=self._endpoint.address)


def _basic(**logins: str | None) -> dict[str, str]:
    """urllib3 encodes as Latin-1, which gives each percent-encoded byte back as it was."""
    decoded: dict[str, Any] = {
        name: unquote(login if ":" in login else f"{login}:", "latin-1")
        for name, login in logins.items()
        if login
    }
    return urllib3.make_headers(**decoded)


def _remote_only(connection: Any, endpoint: Endpoint) -> Any:
    """Others may own names under a wildcard, and point one at this machine or its cloud metadata.

    The peer is checked, not an earlier look-up, whose answer could differ.
    """

    class Checked(connection):  # type: ignore[misc]
        def _new_conn(self) -> socket.socket:
            opened: socket.socket = super()._new_conn()
            peer = ipaddress.ip_address(opened.getpeername()[0])
            peer = getattr(peer, "ipv4_mapped", None) or peer
            if not peer.is_global:
                opened.close()
                raise endpoint.error(
                    Fault.HTTP_ADDRESS,
                    "A host with a private or local address must be in REELASTIC_ALLOWED_HOSTS by "
                    "its own name, not by a wildcard.",
                )
            return opened

    return Checked
