"""Where each topic leads. Callers of the API name topics; only the operator names addresses."""

from typing import Literal, NamedTuple
from urllib.parse import urlsplit

from reelastic.settings import EventRule, SettingError, Settings

NOWHERE = "The topic leads nowhere: give it an address in REELASTIC_TOPICS, or set REELASTIC_SNS."
NO_RULE = "REELASTIC_EVENT_RULES no longer has the rule."

_RULE = "rule/"


class Route(NamedTuple):
    kind: Literal["http", "sns", "sqs", "events"]
    address: str


def rule_topic(name: str) -> str:
    """Stands for an event rule. It is no ARN, so no caller of the API can name it."""
    return _RULE + name


def rule_of(settings: Settings, topic: str) -> EventRule | None:
    return settings.event_rules.get(topic.removeprefix(_RULE)) if topic.startswith(_RULE) else None


def route_of(settings: Settings, topic: str) -> Route | None:
    if topic.startswith(_RULE):
        rule = rule_of(settings, topic)
        return _parse(topic, rule.target) if rule else None
    if topic in settings.topics:
        return _parse(topic, settings.topics[topic])
    on_aws = settings.storage == "s3" and settings.assume_role
    return Route("sns", topic) if (on_aws if settings.sns is None else settings.sns) else None


def check_topics(settings: Settings) -> None:
    """Raises SettingError, so that a mistyped address is found at the start."""
    for topic, address in settings.topics.items():
        _parse(topic, address)
    for name, rule in settings.event_rules.items():
        if _parse(rule_topic(name), rule.target).kind in ("sns", "events") and rule.topic:
            raise SettingError(f"REELASTIC_EVENT_RULES: {name} can have no topic with its target")


def _parse(topic: str, address: str) -> Route:
    match address.split(":"):
        case ["arn", _, "sns" | "sqs" as kind, _, _, _]:
            return Route("sns" if kind == "sns" else "sqs", address)
        case ["arn", _, "events", _, _, bus] if bus.startswith("event-bus/") and topic.startswith(
            _RULE
        ):
            return Route("events", address)
    try:
        url = urlsplit(address)
        usable = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        usable = False
    if not usable and topic.startswith(_RULE):
        raise SettingError(
            f"REELASTIC_EVENT_RULES: the target of {topic.removeprefix(_RULE)} must be an http(s) "
            "URL, or the ARN of an SQS queue, an SNS topic or an event bus"
        )
    if not usable:
        raise SettingError(
            f"REELASTIC_TOPICS: {topic} must lead to an http(s) URL or an SQS or SNS ARN"
        )
    host = url.hostname or ""
    if host.startswith("sqs.") and ".amazonaws." in host and url.path.count("/") == 2:
        _, account, name = url.path.split("/")
        return Route("sqs", f"arn:aws:sqs:{host.split('.')[1]}:{account}:{name}")
    return Route("http", address)
