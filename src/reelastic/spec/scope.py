"""The files that an access key's jobs may read and write."""

import re
from itertools import product

from reelastic.spec.values import Value

# Some servers and proxies resolve these, and some take `\` for `/` or drop what follows `;`.
_PARENT = re.compile(r"(^|[/\\])\.\.([/\\;]|$)")


class Area(Value, frozen=True):
    """A bucket, or a web server's origin, and a folder in it."""

    bucket: str
    prefix: str = ""  # empty, or ends in a slash

    def __str__(self) -> str:
        return f"{self.bucket}/{self.prefix}"


class Scope(Value, frozen=True):
    read: tuple[Area, ...] = ()
    write: tuple[Area, ...] = ()  # these may be read too

    def areas(self, *, write: bool) -> tuple[Area, ...]:
        return self.write if write else self.read + self.write

    def listed(self, *, write: bool) -> str:
        return ", ".join(map(str, self.areas(write=write))) or "nothing"

    def refusal(self, *, write: bool) -> str:
        verb = "write" if write else "read"
        return f"The access key is limited, and may {verb}: {self.listed(write=write)}."

    def prefixes(self, bucket: str, *, write: bool) -> list[str]:
        return [area.prefix for area in self.areas(write=write) if area.bucket == bucket]

    def covering(self, bucket: str, key: str, *, write: bool) -> list[str]:
        """The prefixes that allow a key, which is in its bucket's canonical spelling."""
        if climbs(key):
            return []
        return [prefix for prefix in self.prefixes(bucket, write=write) if key.startswith(prefix)]

    def home(self, bucket: str) -> str | None:
        """The prefix under which new files go. None where nothing may be written."""
        return next(iter(self.prefixes(bucket, write=True)), None)


def overlap(one: Scope | None, other: Scope | None) -> Scope | None:
    """What both allow."""
    if one is None or other is None:
        return other if one is None else one

    def common(write: bool) -> tuple[Area, ...]:
        pairs = product(one.areas(write=write), other.areas(write=write))
        ordered = (sorted(pair, key=str) for pair in pairs)
        return tuple({b: None for a, b in ordered if str(b).startswith(str(a))})

    return Scope(common(write=False), common(write=True))


def climbs(key: str) -> bool:
    """Whether it holds a `..`, by which it may lead out of the folder that it begins with."""
    return bool(_PARENT.search(key))
