"""Where each topic leads. Callers of the API name topics; only the operator names addresses."""

from typing import Literal, NamedTuple
from urllib.parse import urlsplit

from reelastic.settings import SettingError, Settings

NOWHERE = "The topic leads nowhere: give it an address in REELASTIC_TOPICS, or set REELASTIC_SNS."


class Route(NamedTuple):
    kind: Literal["http", "sns", "sqs"]
    address: str


def route_of(settings: Settings, topic: str) -> Route | None:
    if topic in settings.topics:
        return _parse(topic, settings.topics[topic])
    on_aws = settings.storage == "s3" and settings.assume_role
    return Route("sns", topic) if (on_aws if settings.sns is None else settings.sns) else None


def check_topics(settings: Settings) -> None:
    """Raises SettingError, so that a mistyped address is found at the start."""
    for topic, address in settings.topics.items():
        _parse(topic, address)


def _parse(topic: str, address: str) -> Route:
    match address.split(":"):
        case ["arn", _, "sns" | "sqs" as kind, _, _, _]:
            return Route("sns" if kind == "sns" else "sqs", address)
    try:
        url = urlsplit(address)
        usable = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise SettingError(
            f"REELASTIC_TOPICS: {topic} must lead to an http(s) URL or an SQS or SNS ARN"
        )
    host = url.hostname or ""
    if host.startswith("sqs.") and ".amazonaws." in host and url.path.count("/") == 2:
        _, account, name = url.path.split("/")
        return Route("sqs", f"arn:aws:sqs:{host.split('.')[1]}:{account}:{name}")
    return Route("http", address)
