"""One try at delivering a notification. The outbox does the repeating."""

import contextlib
import http.client
import json
import socket
import ssl
import string
import threading
from base64 import b64encode
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, unquote, urlsplit
from uuid import uuid4

from msgspec.structs import replace

from reelastic.notify.message import Notification, render, timestamp
from reelastic.notify.routes import NO_RULE, NOWHERE, Route, route_of, rule_of, rule_topic
from reelastic.settings import Settings
from reelastic.spec.failures import JobError

if TYPE_CHECKING:
    from reelastic.notify.signing import Signer

__all__ = ["Sender", "Undelivered"]

SECONDS = 15  # as long as SNS waits


class Sender:
    """Thread-safe. `identity` gives the stored signing identity; it is called on first need."""

    def __init__(self, settings: Settings, identity: Callable[[], str], passphrase: bytes) -> None:
        self._settings = replace(settings, retry_seconds=0)
        self._identity = identity
        self._passphrase = passphrase

    def send(self, notification: Notification) -> None:
        """Raises Undelivered."""
        route = route_of(self._settings, notification.topic)
        rule = rule_of(self._settings, notification.topic)
        bare = rule is not None and not rule.topic
        if rule:
            notification = replace(notification, topic=rule.topic or "", role=rule.role or "")
        match route:
            case Route("http", url) if bare:
                headers = {"Content-Type": "application/json; charset=utf-8"}
                post(url, headers, notification.message.encode())
            case Route("http", url):
                headers = {
                    "Content-Type": "text/plain; charset=UTF-8",
                    "User-Agent": "Amazon Simple Notification Service Agent",
                    "x-amz-sns-message-type": "Notification",
                    "x-amz-sns-message-id": notification.id,
                    "x-amz-sns-topic-arn": quote(notification.topic, safe=":"),
                }
                post(url, headers, self._signer.envelope(notification).encode())
            case Route("sns", arn):
                request = {"Message": notification.message}
                request |= {"Subject": notification.subject} if notification.subject else {}
                self._call(
                    notification,
                    arn,
                    "publish",
                    TopicArn=arn,
                    **request,
                    **_fifo(notification, arn),
                )
            case Route("sqs", arn):
                *_, account, name = arn.split(":")
                queue = {"QueueName": name, "QueueOwnerAWSAccountId": account}
                url = self._call(notification, arn, "get_queue_url", **queue)["QueueUrl"]
                body = notification.message if bare else self._signer.envelope(notification)
                request = {"QueueUrl": url, "MessageBody": body}
                self._call(notification, arn, "send_message", **request, **_fifo(notification, arn))
            case Route("events", arn) if rule:
                self._put_event(notification, arn, rule.source)
            case _:
                of_rule = notification.topic.startswith(rule_topic(""))
                raise Undelivered(NO_RULE if of_rule else NOWHERE, transient=False)

    def topic_problem(self, topic: str, role: str) -> str | None:
        """Sends TestRole's message, and says what kept it from arriving."""
        test = Notification(
            id=str(uuid4()),
            job_id="test",
            topic=topic,
            role=role,
            state="TEST",
            subject="Amazon Elastic Transcoder test notification",
            message=render({"state": "TEST", "version": "2012-09-25", "role": role}),
            timestamp=timestamp(),
        )
        try:
            self.send(test)
        except Undelivered as error:
            return str(error)
        return None

    @cached_property
    def _signer(self) -> "Signer":
        from reelastic.notify.signing import Signer

        return Signer(self._identity(), self._passphrase, public_url(self._settings))

    def _put_event(self, notification: Notification, bus: str, source: str) -> None:
        event = json.loads(notification.message)
        entry = {
            "EventBusName": bus,
            "Source": source,
            "DetailType": event["detail-type"],
            "Time": event["time"],
            "Resources": event["resources"],
            "Detail": json.dumps(event["detail"]),
        }
        # A refused entry is not an error of the call.
        [result] = self._call(notification, bus, "put_events", Entries=[entry])["Entries"]
        if code := result.get("ErrorCode"):
            raise Undelivered(f"EventBridge answered {code}.")

    def _call(self, notification: Notification, arn: str, operation: str, **request: Any) -> Any:
        from reelastic import aws

        service = arn.split(":")[2]
        try:
            return aws.call(
                self._settings,
                service,
                notification.role or None,
                aws.region_of(arn),
                operation,
                **request,
            )
        except JobError as error:
            raise Undelivered(error.failure.message) from error
        except aws.FAULTS as error:
            raise Undelivered(aws.describe(error, service.upper())) from error


def public_url(settings: Settings) -> str:
    if settings.public_url:
        return settings.public_url
    host = socket.gethostname() if settings.host in ("0.0.0.0", "::") else settings.host
    return f"http://[{host}]:{settings.port}" if ":" in host else f"http://{host}:{settings.port}"


def _fifo(notification: Notification, arn: str) -> dict[str, str]:
    if not arn.endswith(".fifo"):
        return {}
    return {"MessageGroupId": notification.job_id, "MessageDeduplicationId": notification.id}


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
