"""One try at delivering a notification. The outbox does the repeating."""

import socket
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import quote
from uuid import uuid4

from msgspec.structs import replace

from reelastic.notify.http import Undelivered, post
from reelastic.notify.layout import render
from reelastic.notify.message import Notification, timestamp
from reelastic.notify.routes import NOWHERE, Route, route_of
from reelastic.settings import Settings
from reelastic.spec.failures import JobError

if TYPE_CHECKING:
    from reelastic.notify.signing import Signer

__all__ = ["Sender", "Undelivered"]


class Sender:
    """Thread-safe. `identity` gives the stored signing identity; it is called on first need."""

    def __init__(self, settings: Settings, identity: Callable[[], str], passphrase: bytes) -> None:
        self._settings = replace(settings, retry_seconds=0)
        self._identity = identity
        self._passphrase = passphrase

    def send(self, notification: Notification) -> None:
        """Raises Undelivered."""
        match route_of(self._settings, notification.topic):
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
                request = {"Subject": notification.subject, "Message": notification.message}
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
                request = {"QueueUrl": url, "MessageBody": self._signer.envelope(notification)}
                self._call(notification, arn, "send_message", **request, **_fifo(notification, arn))
            case _:
                raise Undelivered(NOWHERE, transient=False)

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

    def _call(self, notification: Notification, arn: str, operation: str, **request: Any) -> Any:
        from reelastic import aws

        service = arn.split(":")[2]
        try:
            return aws.call(
                self._settings, service, notification.role, aws.region_of(arn), operation, **request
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
