"""Prints docs/mediaconvert-settings.md, from the rules that accept and refuse settings."""

from collections import defaultdict
from collections.abc import Iterator

from reelastic.frontends.mediaconvert import model
from reelastic.frontends.mediaconvert.system import system_presets, system_templates
from reelastic.frontends.mediaconvert.translate.job import SUPPORT
from reelastic.frontends.mediaconvert.translate.reader import NEUTRAL, Rule

_OPENING = """\
# MediaConvert's settings

What becomes of each member of a job's `settings`; [MediaConvert](mediaconvert.md) has the rest.
Names are as on the wire, and most SDKs capitalise them. Each heading is a shape of AWS's API.

| Kind | Means |
|---|---|
| Honoured | The output shows it. Where values are listed, any other is refused |
| Hint | It is stored and echoed, and the encoder may decide otherwise |
| Only as | The listed values ask for what is done anyway, and any other is refused |

Every other member is refused with its JSON pointer, unless it is empty or switched off
({neutral}), or holds only such members.

`python -m reelastic.frontends.mediaconvert.reference` writes this page.
"""
_KINDS = {"honoured": "Honoured", "hint": "Hint", "refused": "Only as"}


def page() -> str:
    neutral = ", ".join(f"`{value}`" for value in NEUTRAL if value and isinstance(value, str))
    sections = [_section(shape) for shape in dict.fromkeys(_shapes("JobSettings"))]
    for title, named in (("presets", system_presets()), ("job templates", system_templates())):
        sections.append(f"## System {title}\n\n" + "".join(f"- `{name}`\n" for name in named))
    return "\n".join([_OPENING.format(neutral=neutral), *sections])


def _shapes(shape: str) -> Iterator[str]:
    """The structures that honoured members lead to, each before those inside it."""
    if model.kind_of(shape) in ("list", "map"):
        yield from _shapes(model.item_shape(shape))
    elif shape in SUPPORT:
        yield shape
        for name, rule in sorted(SUPPORT[shape].items()):
            if rule.kind == "honoured":
                yield from _shapes(model.members(shape)[name])


def _section(shape: str) -> str:
    rows: dict[tuple[int, str], list[str]] = defaultdict(list)
    for name, rule in sorted(SUPPORT[shape].items()):
        rows[list(_KINDS).index(rule.kind), rule.note].append(_member(name, rule))
    labels = list(_KINDS.values())
    return f"## {shape}\n\n| Kind | Members | Note |\n|---|---|---|\n" + "".join(
        f"| {labels[kind]} | {', '.join(members)} | {note} |\n"
        for (kind, note), members in sorted(rows.items())
    )


def _member(name: str, rule: Rule) -> str:
    if rule.kind == "refused" and rule.values in ((), NEUTRAL):
        return f"`{name}` ({'off' if rule.values else 'never'})"
    values = ", ".join(str(value) or "empty" for value in rule.values)
    return f"`{name}` ({values})" if values else f"`{name}`"


if __name__ == "__main__":
    print(page(), end="")
