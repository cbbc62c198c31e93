"""The keys of the files that a job writes, as templates for `str.format`.

A front end passes users' text through `literal`, so that it stays text. The planner fills in
`PLANNED`; `number`, `time`, `folder` and `language` follow when the files exist.
"""

from collections.abc import Collection
from string import Formatter

from msgspec.structs import asdict, replace

from reelastic.spec.values import Value

# The frame rate is cut to a whole number, and the bandwidth is in bit/s.
PLANNED = ("width", "height", "frame_rate", "video_kbps", "audio_kbps", "total_kbps", "bandwidth")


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


def without(template: str, fields: Collection[str]) -> str:
    return "".join(
        literal(text) + ("" if field is None or field in fields else f"{{{field}:{form}}}")
        for text, field, form, _ in Formatter().parse(template)
    )


def before_fields(template: str) -> str:
    """The text that all of the template's keys begin with."""
    start = ""
    for text, field, _, _ in Formatter().parse(template):
        start += text
        if field:
            break
    return start


def readable(template: str) -> str:
    """As a person is shown it, with an ellipsis for each field."""
    return "".join(text + "…" * bool(field) for text, field, _, _ in Formatter().parse(template))


def fields_of(template: str) -> list[tuple[str, str]]:
    """The name and format of each field, in order."""
    return [(field, form or "") for _, field, form, _ in Formatter().parse(template) if field]


class Names(Value, frozen=True):
    """Of one output's files. One that is empty is not written."""

    media: str  # where each segment is a file, it takes number, folder, and time in ticks
    playlist: str = ""
    iframe_playlist: str = ""
    content_key: str = ""
    first_number: int = 0
    init: str = ""  # of a fragmented MP4's header, where that is a file of its own
    segments_per_folder: int = 1  # folders are counted from 1

    def media_key(self, segment: int = 0, time: int = 0) -> str:
        folder = segment // self.segments_per_folder + 1
        return self.media.format(number=self.first_number + segment, time=time, folder=folder)

    def filled(self, **values: object) -> "Names":
        texts = {name: text for name, text in asdict(self).items() if isinstance(text, str)}
        return replace(self, **{name: fill(text, **values) for name, text in texts.items()})
