"""The keys of the files that a job writes, as templates for `str.format`.

A front end passes users' text through `literal`, so that it stays text. The planner fills in
`width` and `height`; `number` and `language` follow when the files exist.
"""

from string import Formatter

from reelastic.spec.values import Value


def literal(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")


def fill(template: str, **values: object) -> str:
    """The template with these fields filled in, and the others kept."""
    parts = []
    for text, field, form, _ in Formatter().parse(template):
        parts.append(literal(text))
        if field in values:
            parts.append(literal(format(values[field], form or "")))
        elif field is not None:
            parts.append(f"{{{field}:{form}}}")
    return "".join(parts)


class Names(Value, frozen=True):
    """Of one output's files. One that is empty is not written."""

    media: str  # takes number, where each segment is a file
    playlist: str = ""
    iframe_playlist: str = ""
    content_key: str = ""
    first_number: int = 0

    def media_key(self, segment: int = 0) -> str:
        return self.media.format(number=self.first_number + segment)
