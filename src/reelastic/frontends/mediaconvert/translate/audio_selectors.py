"""An input's audio selectors, and the remixing that they share with audio descriptions."""

import re
from fractions import Fraction
from typing import Literal, NamedTuple
from weakref import WeakKeyDictionary

from reelastic.frontends.mediaconvert.translate.reader import (
    HINT,
    HONOURED,
    Job,
    Node,
    Rule,
    Rules,
    each,
    neutral,
    only,
)
from reelastic.spec.audio import AudioSelector, AudioSource, Matrix
from reelastic.spec.locations import Location

_STANDARD_NAME = re.compile(r"Audio Selector ([1-9][0-9]{0,5})")
_MUTE = -60  # dB
_NUMBERED: dict[str, tuple[Literal["track", "stream", "id"], str]] = {
    "TRACK": ("track", "tracks"),
    "STREAM": ("stream", "streams"),
    "PID": ("id", "pids"),
}

_SHARED_RULES = {
    **each(HONOURED, "externalAudioFileInput languageCode offset"),
    "audioDurationCorrection": Rule("hint", note="Audio always follows its timestamps."),
}
RULES: Rules = {
    "AudioSelector": {
        **_SHARED_RULES,
        **each(HONOURED, "customLanguageCode defaultSelection pids remixSettings streams tracks"),
        "selectorType": only(*_NUMBERED, "LANGUAGE_CODE", "ALL_PCM"),
        "programSelection": neutral(0, 1, note="Dolby E is not unwrapped into programs."),
        "smpte337Passthrough": HINT,
    },
    "DynamicAudioSelector": {**_SHARED_RULES, "selectorType": HONOURED},
    "AudioSelectorGroup": {"audioSelectorNames": HONOURED},
    "RemixSettings": each(HONOURED, "channelMapping channelsIn channelsOut"),
    "ChannelMapping": {"outputChannels": HONOURED},
    "OutputChannelMapping": each(HONOURED, "inputChannels inputChannelsFineTune"),
}


class _Selectors(NamedTuple):
    """Of one input."""

    named: dict[str, AudioSource]
    default: AudioSource

    def source(self, name: str) -> AudioSource:
        if found := self.named.get(name) or self.default:
            return found
        # A standard name also counts selectors that were given names of their own.
        number = _STANDARD_NAME.fullmatch(name)
        if number and not any(map(_STANDARD_NAME.fullmatch, self.named)):
            return dict(enumerate(self.named.values(), 1)).get(int(number[1]), ())
        return ()


# Every audio description asks again, and a job may have 150 inputs.
_READ: WeakKeyDictionary[Node, _Selectors] = WeakKeyDictionary()


def read_selectors(job: Job) -> list[_Selectors]:
    """Checks them all, also those that no output names."""
    inputs = job.root.items("inputs")
    return [_READ.get(node) or _READ.setdefault(node, _selectors(node)) for node in inputs]


def audio_sources(name: str, job: Job) -> tuple[AudioSource, ...]:
    """What the name stands for in each input; empty if there are files, and no selector."""
    inputs = read_selectors(job)
    has_files = any("fileInput" in node.value for node in job.root.items("inputs"))
    if has_files and not any(selectors.named for selectors in inputs):
        return ()
    # Black video has no tracks to choose from.
    return tuple(
        tuple(each for each in selectors.source(name) if each.file or "fileInput" in node.value)
        for selectors, node in zip(inputs, job.root.items("inputs"), strict=True)
    )


def _selectors(given: Node) -> _Selectors:
    nodes = given.entries("audioSelectors")
    plain = {name: _selector(node) for name, node in nodes.items()}
    named: dict[str, AudioSource] = {name: (selector,) for name, selector in plain.items()}
    defaults = [named[n] for n, node in nodes.items() if node.get("defaultSelection") == "DEFAULT"]
    for name, node in given.entries("dynamicAudioSelectors").items():
        named.setdefault(name, (_dynamic(node),))
    for name, node in given.entries("audioSelectorGroups").items():
        members = node.need("audioSelectorNames")
        if unknown := [member for member in members if member not in plain]:
            raise node.error(f"The input has no audio selector {unknown[0]}", "audioSelectorNames")
        named[name] = tuple(plain[member] for member in members)
    return _Selectors(named, defaults[0] if defaults else ())


def _selector(node: Node) -> AudioSelector:
    numbered = (kind for kind, (_, name) in _NUMBERED.items() if node.value.get(name))
    language = node.get("customLanguageCode") or node.get("languageCode")
    kind = node.get("selectorType") or next(numbered, "LANGUAGE_CODE" if language else "TRACK")
    node.unused("tracks", "streams", "pids", "languageCode")
    by: Literal["default", "track", "stream", "id", "language", "pcm"]
    numbers = ()
    if kind == "LANGUAGE_CODE":
        by, language = "language", language or node.need("languageCode")
    elif kind == "ALL_PCM":
        by = "pcm"
    else:
        by, name = _NUMBERED[kind]
        if not (numbers := tuple(node.get(name, ()))):
            if kind != "TRACK":
                raise node.error(f"{name} is a required property")
            by = "default"
    return AudioSelector(
        by=by,
        numbers=numbers,
        language=language.lower() if by == "language" else None,
        file=_file(node),
        offset=Fraction(node.get("offset", 0), 1000),
        remix=remix_matrix(node.child("remixSettings")),
    )


def _dynamic(node: Node) -> AudioSelector:
    node.unused("languageCode")
    by_language = node.get("selectorType") == "LANGUAGE_CODE"
    return AudioSelector(
        by="language" if by_language else "all",
        language=node.need("languageCode").lower() if by_language else None,
        separate=True,
        file=_file(node),
        offset=Fraction(node.get("offset", 0), 1000),
    )


def _file(node: Node) -> Location | None:
    from reelastic.frontends.mediaconvert.translate.inputs import location

    return location(node, "externalAudioFileInput") if node.get("externalAudioFileInput") else None


def remix_matrix(node: Node) -> Matrix | None:
    """Of a RemixSettings."""
    if not node:
        return None
    node.need("channelMapping")
    outputs = node.child("channelMapping").items("outputChannels")
    if not outputs or node.get("channelsOut", len(outputs)) != len(outputs):
        raise node.error(
            "Must have one of outputChannels for each of channelsOut", "channelMapping"
        )
    rows = []
    for output in outputs:
        whole, fine = output.get("inputChannels"), output.get("inputChannelsFineTune")
        if not (whole or fine) or (whole and fine):
            raise output.error("Must have either inputChannels or inputChannelsFineTune")
        rows.append(tuple(10 ** (gain / 20) * (gain > _MUTE) for gain in whole or fine))
    width = node.get("channelsIn", len(rows[0]))
    for output, row in zip(outputs, rows, strict=True):
        if len(row) != width:
            raise output.error(f"Must have a gain for each of the {width} input channels")
    return tuple(rows)
