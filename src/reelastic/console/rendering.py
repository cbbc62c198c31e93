"""The templates, and the ways in which they write addresses, times and sizes."""

import secrets
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote, urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined

from reelastic.spec.times import format_rate, now_millis

ROOT = "/console"

_UNITS = (("day", 86_400), ("hour", 3600), ("minute", 60), ("second", 1))


def url(path: str, *names: str, **query: str | None) -> str:
    """Each name is one more part of the path, whatever it holds."""
    given = urlencode({name: value for name, value in query.items() if value})
    return "/".join([ROOT + quote(path), *(quote(name, "") for name in names)]) + (
        given and f"?{given}"
    )


def render(template: str, /, **values: Any) -> str:
    return _environment.get_template(f"{template}.html").render(values)


def _moment(millis: int) -> datetime:
    return datetime.fromtimestamp(millis / 1000, UTC)


def _relative(millis: int) -> str:
    seconds = (now_millis() - millis) / 1000
    for unit, length in _UNITS:
        if count := int(abs(seconds) // length):
            span = f"{count} {unit}{'s' * (count > 1)}"
            return f"{span} ago" if seconds > 0 else f"in {span}"
    return "just now"


def _span(millis: float) -> str:
    millis = round(millis)
    if millis < 1000:
        return f"{millis}\N{NO-BREAK SPACE}ms"
    if millis < 59_950:
        return f"{millis / 1000:.1f}\N{NO-BREAK SPACE}s"
    minutes, seconds = divmod(round(millis / 1000), 60)
    return f"{minutes} min {seconds} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def _clock(seconds: int) -> str:
    hours, minutes = divmod(seconds // 60, 60)
    return f"{hours}:{minutes:02}:{seconds % 60:02}" if hours else f"{minutes}:{seconds % 60:02}"


_environment = Environment(
    loader=PackageLoader("reelastic.console"),
    autoescape=True,
    undefined=StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_environment.globals |= {"url": url, "nonce": lambda: secrets.token_hex(4)}
_environment.filters |= {
    "clock": _clock,
    "moment": _moment,
    "relative": _relative,
    "rate": format_rate,
    "span": _span,
    "thousands": "{:,}".format,
}
