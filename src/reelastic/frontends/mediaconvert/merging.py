"""Lays a job's settings over its template's, and each output over its preset."""

from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any

from reelastic.frontends.mediaconvert.model import Document


def merged(base: Any, own: Any) -> Any:
    """Objects merge deeply, and lists of objects by position; otherwise `own` wins.

    An empty list changes nothing. Neither argument is changed, but the result shares their parts.
    """
    if isinstance(base, dict) and isinstance(own, dict):
        return base | {name: merged(base.get(name), value) for name, value in own.items()}
    if isinstance(base, list) and isinstance(own, list) and (not own or isinstance(own[0], dict)):
        return [*map(merged, base, own), *base[len(own) :], *own[len(base) :]]
    return own


def outputs_of(document: Document) -> Iterator[Document]:
    for group in document.get("outputGroups", ()):
        yield from group.get("outputs", ())


def files_of(given: Mapping[str, Any]) -> Iterator[str]:
    """The addresses of an input's media and captions, its own file first."""
    audio = (given.get(name, {}).values() for name in ("audioSelectors", "dynamicAudioSelectors"))
    captions = (
        each.get("sourceSettings", {}) for each in given.get("captionSelectors", {}).values()
    )
    addresses = (
        given.get("fileInput"),
        *(each.get("externalAudioFileInput") for each in chain(*audio)),
        *(each.get("fileSourceSettings", {}).get("sourceFile") for each in captions),
    )
    return filter(None, addresses)


def settings_member(group: Document) -> str | None:
    """Of `outputGroupSettings`, the one that its type names, such as `dashIsoGroupSettings`."""
    own = group.get("outputGroupSettings", {})
    if "type" not in own:
        return next(iter(own), None)
    first, *rest = own["type"].lower().split("_")
    return "".join([first, *map(str.capitalize, rest)])


def with_presets(document: Document, presets: Mapping[str, Document]) -> Document:
    """`presets` has the settings of each, by the name or ARN that an output gives."""
    if not presets:
        return document

    def expanded(group: Document) -> Document:
        outputs = [merged(presets.get(o.get("preset")), o) for o in group.get("outputs", ())]
        return group | {"outputs": outputs}

    return document | {"outputGroups": list(map(expanded, document["outputGroups"]))}
