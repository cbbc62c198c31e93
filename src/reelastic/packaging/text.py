"""Users' text in manifests, where it must stay text."""

import re
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from reelastic.spec.result import FileRole
from reelastic.spec.tasks import Artifact

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff]")


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(" ", text)


def quoted(text: str) -> str:
    """An HLS quoted string. It has no escapes, and players read `{$` as a variable."""
    return '"' + printable(text).replace('"', "'").replace("{$", "{ $") + '"'


def url(text: str) -> str:
    """With what a URL cannot hold percent-encoded."""
    return quote(text, safe="%/:?#[]@!$&'()*+,;=")


def lines(items: Iterable[str]) -> str:
    return "".join(f"{item}\n" for item in items)


def element(parent: Element | None, tag: str, /, **attributes: object) -> Element:
    """A new child of `parent`. Attributes that are None are left out."""
    values = {k: printable(str(v)) for k, v in attributes.items() if v is not None}
    child = Element(tag, values)
    if parent is not None:
        parent.append(child)
    return child


def document(root: Element) -> str:
    ElementTree.indent(root, space="    ")
    body = ElementTree.tostring(root, encoding="unicode").replace(" />", "/>")
    return lines(['<?xml version="1.0" encoding="UTF-8" standalone="yes"?>', body])


def save_manifest(
    text: str, key: str, content_type: str, folder: Path, path: str, role: FileRole = "playlist"
) -> Artifact:
    file = folder / path
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(text.encode())
    return Artifact(key, path, content_type, role)
