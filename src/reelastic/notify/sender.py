"""One try at delivering a notification. The outbox does the repeating."""

import json
import socket
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import quote
from uuid import uuid4

from msgspec.structs import replace

from reelastic.notify.http import Undelivered, post
from reelastic.notify.message import Notification, render, timestamp
from reelastic.notify.routes import NO_RULE, NOWHERE, Route, route_of, rule_of, rule_topic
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
