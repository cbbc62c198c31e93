"""The codec settings of an audio description."""

import shutil
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from reelastic.frontends.mediaconvert.translate.reader import (
    HINT,
    HONOURED,
    Node,
    Rule,
    Rules,
    each,
    neutral,
    only,
)
from reelastic.spec.audio import AudioLabels, Dolby
from reelastic.spec.encodes import AudioCodec
from reelastic.spec.failures import JobWarning, WarningKind
from reelastic.spec.job import AudioSpec

_AAC_PROFILES = {"LC": "AAC-LC", "HEV1": "HE-AAC", "HEV2": "HE-AACv2"}
_AAC_QUALITIES = {"LOW": 0, "MEDIUM_LOW": 1, "MEDIUM_HIGH": 2, "HIGH": 3}
_AAC_RATES = (8000, 12000, 16000, 22050, 24000, 32000, 44100, 48000, 64000, 88200, 96000)
_HE_AAC_RATES = (22050, 24000, 32000, 44100, 48000)
_MODES = {"CODING_MODE_1_0": 1, "CODING_MODE_2_0": 2, "CODING_MODE_AUTO": None}
_AAC_MODES = {**_MODES, "CODING_MODE_5_1": 6}
_AC3_MODES = {**_MODES, "CODING_MODE_3_2_LFE": 6}
_EAC3_MODES = {**_MODES, "CODING_MODE_3_2": 6}

# In kbit/s. A frame's header has room for no others.
_MP3_BIT_RATES = (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320)
_MP3_HALF_RATE_BIT_RATES = (16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160)
_MP2_BIT_RATES = (32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384)
_AC3_BIT_RATES = (64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384, 448, 512, 576, 640)
_MPEG1_RATES = (32000, 44100, 48000)
# The least that MediaConvert allows, by channels.
_LEAST_DOLBY = {"ac3": {2: 128_000, 6: 384_000}, "eac3": {2: 96_000, 5: 192_000, 6: 192_000}}

_SERVICES = {
    "COMPLETE_MAIN": "ma",
    "MUSIC_AND_EFFECTS": "ef",
    "VISUALLY_IMPAIRED": "vi",
    "HEARING_IMPAIRED": "hi",
    "DIALOGUE": "di",
    "COMMENTARY": "co",
    "EMERGENCY": "em",
    "VOICE_OVER": "vo",
}
_SWITCH = {"NOT_INDICATED": "notindicated", "ENABLED": "on", "DISABLED": "off"}
_DOWNMIXES = {"NOT_INDICATED": "notindicated", "LO_RO": "loro", "LT_RT": "ltrt", "DPL2": "dplii"}
_SURROUND_LEVELS = (-1.5, -3.0, -4.5, -6.0, -60.0)
_MIX_LEVELS = {
    "loRoCenterMixLevel": ("loro_cmixlev", (3.0, 1.5, 0.0, *_SURROUND_LEVELS)),
    "ltRtCenterMixLevel": ("ltrt_cmixlev", (3.0, 1.5, 0.0, *_SURROUND_LEVELS)),
    "loRoSurroundMixLevel": ("loro_surmixlev", _SURROUND_LEVELS),
    "ltRtSurroundMixLevel": ("ltrt_surmixlev", _SURROUND_LEVELS),
}


def _listed(node: Node, name: str, allowed: Sequence[int], default: int | None = None) -> int:
    value: int = node.need(name) if default is None else node.get(name, default)
    if value not in allowed:
        raise node.error(f"{value} cannot be used here; use {', '.join(map(str, allowed))}", name)
    return value


def _bit_rate(node: Node, kilobits: Sequence[int], default: int | None = None) -> int:
    return _listed(node, "bitrate", [1000 * rate for rate in kilobits], default)


def _described(node: Node, name: str) -> AudioLabels:
    if node.get(name) == "BROADCASTER_MIXED_AD":
        return AudioLabels(role="visual_impaired", force_role=True)
    return AudioLabels()


def _aac(node: Node) -> AudioSpec:
    profile = node.choose("codecProfile", _AAC_PROFILES, "LC")
    channels = node.choose("codingMode", _AAC_MODES)
    if profile == "HE-AACv2" and channels not in (2, None):
        raise node.error("HEV2 is for stereo alone; use CODING_MODE_2_0", "codingMode")
    node.unused("bitrate", "vbrQuality")
    variable = node.get("rateControlMode") == "VBR"
    spec = AudioSpec(
        codec="AAC",
        profile=profile,
        bit_rate=None if variable else node.need("bitrate"),
        quality=node.choose("vbrQuality", _AAC_QUALITIES, "MEDIUM_HIGH") if variable else None,
        sample_rate=_listed(
            node, "sampleRate", _AAC_RATES if profile == "AAC-LC" else _HE_AAC_RATES
        ),
        channels=channels,
        channel_choices=(2,) if profile == "HE-AACv2" else (1, 2, 6),
        labels=_described(node, "audioDescriptionBroadcasterMix"),
    )
    if profile == "AAC-LC" or shutil.which("aac-enc"):
        return spec
    text = f"The audio is AAC-LC, since {profile} needs the program aac-enc on the server."
    return replace(spec, profile="AAC-LC", warnings=(JobWarning(WarningKind.COMPATIBILITY, text),))


def _up_to_stereo(node: Node, codec: AudioCodec, sample_rate: int) -> AudioSpec:
    channels = node.get("channels", 2) or None
    return AudioSpec(
        codec=codec, sample_rate=sample_rate, channels=channels, channel_choices=(1, 2)
    )


def _mp3(node: Node) -> AudioSpec:
    rate = _listed(node, "sampleRate", (22050, 24000, *_MPEG1_RATES), 48000)
    spec = _up_to_stereo(node, "mp3", rate)
    node.unused("bitrate", "vbrQuality")
    mode = node.get("rateControlMode", "CBR" if "bitrate" in node.value else "VBR")
    if mode == "VBR":
        return replace(spec, quality=node.need("vbrQuality"))
    allowed = _MP3_BIT_RATES if rate in _MPEG1_RATES else _MP3_HALF_RATE_BIT_RATES
    return replace(spec, bit_rate=_bit_rate(node, allowed))


def _mp2(node: Node) -> AudioSpec:
    return replace(
        _up_to_stereo(node, "mp2", _listed(node, "sampleRate", _MPEG1_RATES, 48000)),
        bit_rate=_bit_rate(node, _MP2_BIT_RATES, 192_000),
        labels=_described(node, "audioDescriptionMix"),
    )


def _vorbis(node: Node) -> AudioSpec:
    spec = _up_to_stereo(node, "vorbis", _listed(node, "sampleRate", (22050, *_MPEG1_RATES), 48000))
    return replace(spec, quality=_listed(node, "vbrQuality", range(11), 4))


def _opus(node: Node) -> AudioSpec:
    spec = _up_to_stereo(node, "opus", _listed(node, "sampleRate", (16000, 24000, 48000), 48000))
    return replace(spec, bit_rate=node.get("bitrate", 96_000))


def _lossless(node: Node, codec: AudioCodec, sample_rate: int) -> AudioSpec:
    return AudioSpec(
        codec=codec,
        sample_rate=node.get("sampleRate", sample_rate),
        channels=_listed(node, "channels", range(9), 2) or None,
        bit_depth=_listed(node, "bitDepth", (16, 24), 16),
        channel_choices=tuple(range(1, 9)),
    )


def _wav(node: Node) -> AudioSpec:
    header = node.choose("format", {"RIFF": None, "RF64": "RF64"}, "RIFF")
    return replace(_lossless(node, "pcm", 44100), profile=header)


def _dolby(node: Node, codec: AudioCodec, channels: int | None, dolby: Dolby) -> AudioSpec:
    """`dolby` has what only one of the two codecs can be told."""
    service = node.choose("bitstreamMode", _SERVICES, "COMPLETE_MAIN")
    if service in ("co", "em", "vo") and channels != 1:
        raise node.error("Is for one channel alone; use CODING_MODE_1_0", "bitstreamMode")
    bit_rate, least = node.get("bitrate"), _LEAST_DOLBY[codec]
    if bit_rate and channels and bit_rate < least.get(channels, 0):
        raise node.error(f"Must be at least {least[channels]} with this coding mode", "bitrate")
    dialnorm = node.get("dialnorm")
    return AudioSpec(
        codec=codec,
        bit_rate=bit_rate,
        sample_rate=node.get("sampleRate", 48000),
        channels=channels,
        channel_choices=tuple(n for n in (1, 2, 6) if not bit_rate or bit_rate >= least.get(n, 0)),
        dolby=replace(
            dolby,
            metadata=(("audio_service_type", service), *dolby.metadata),
            dialogue_level=dialnorm and -dialnorm,
            lfe_lowpass=node.get("lfeFilter") == "ENABLED",
        ),
    )


def _ac3(node: Node) -> AudioSpec:
    if "bitrate" in node.value:
        _bit_rate(node, _AC3_BIT_RATES)
    return _dolby(node, "ac3", node.choose("codingMode", _AC3_MODES, "CODING_MODE_2_0"), Dolby())


def _eac3(node: Node) -> AudioSpec:
    channels = node.choose("codingMode", _EAC3_MODES, "CODING_MODE_3_2")
    if node.get("lfeControl") == "NO_LFE" and channels == 6:
        channels = 5
    # The encoder leaves out what does not apply to the number of channels.
    metadata = [
        ("dsur_mode", node.choose("surroundMode", _SWITCH, "NOT_INDICATED")),
        ("dsurex_mode", node.choose("surroundExMode", _SWITCH, "NOT_INDICATED")),
        ("dmix_mode", node.choose("stereoDownmix", _DOWNMIXES, "NOT_INDICATED")),
    ]
    for name, (option, allowed) in _MIX_LEVELS.items():
        if (level := node.get(name, -3.0)) not in allowed:
            raise node.error(f"Must be one of {', '.join(map(str, allowed))}", name)
        # The steps are really quarter powers of two.
        metadata.append((option, f"{2 ** (level / 6) * (level > -60):.4f}"))
    dolby = Dolby(
        metadata=tuple(metadata),
        dc_highpass=node.get("dcFilter") == "ENABLED",
        quieter_surrounds=node.get("attenuationControl") == "ATTENUATE_3_DB",
    )
    return _dolby(node, "eac3", channels, dolby)


_CODECS: dict[str, tuple[str, Callable[[Node], AudioSpec]]] = {
    "AAC": ("aacSettings", _aac),
    "MP3": ("mp3Settings", _mp3),
    "MP2": ("mp2Settings", _mp2),
    "AC3": ("ac3Settings", _ac3),
    "EAC3": ("eac3Settings", _eac3),
    "OPUS": ("opusSettings", _opus),
    "VORBIS": ("vorbisSettings", _vorbis),
    "FLAC": ("flacSettings", lambda node: _lossless(node, "flac", 48000)),
    "WAV": ("wavSettings", _wav),
    "AIFF": ("aiffSettings", lambda node: _lossless(node, "pcm", 48000)),
}

_NO_COMPRESSION = Rule("hint", note="No dynamic range metadata is written.")
_ENCODED = Rule("hint", note="Only the codec PASSTHROUGH copies audio.")
_DOLBY_RULES = {
    **each(HONOURED, "bitrate bitstreamMode dialnorm lfeFilter sampleRate"),
    **each(_NO_COMPRESSION, "dynamicRangeCompressionLine dynamicRangeCompressionRf"),
    "metadataControl": Rule("hint", note="The configured metadata is written."),
}
RULES: Rules = {
    "AudioCodecSettings": {
        "codec": only(*_CODECS, "PASSTHROUGH"),
        **{name: HONOURED for name, _ in _CODECS.values()},
    },
    "AacSettings": {
        **each(HONOURED, "bitrate sampleRate rateControlMode vbrQuality"),
        "audioDescriptionBroadcasterMix": HONOURED,
        "codecProfile": only(*_AAC_PROFILES),
        "codingMode": only(*_AAC_MODES),
        "specification": Rule("hint", note="Headers say MPEG-4; the audio is the same."),
        "passthroughControl": _ENCODED,
        "rawFormat": neutral("NONE"),
        **each(HINT, "loudnessMeasurementMode rapInterval targetLoudnessRange"),  # for xHE-AAC
    },
    "Mp3Settings": each(HONOURED, "bitrate channels rateControlMode sampleRate vbrQuality"),
    "Mp2Settings": each(HONOURED, "audioDescriptionMix bitrate channels sampleRate"),
    "Ac3Settings": {
        **_DOLBY_RULES,
        "codingMode": only(*_AC3_MODES),
        "dynamicRangeCompressionProfile": _NO_COMPRESSION,
    },
    "Eac3Settings": {
        **_DOLBY_RULES,
        **each(HONOURED, "attenuationControl codingMode dcFilter lfeControl stereoDownmix"),
        **each(HONOURED, "surroundExMode surroundMode " + " ".join(_MIX_LEVELS)),
        "passthroughControl": _ENCODED,
        "phaseControl": Rule("hint", note="The surround channels keep their phase."),
    },
    "OpusSettings": each(HONOURED, "bitrate channels sampleRate"),
    "VorbisSettings": each(HONOURED, "channels sampleRate vbrQuality"),
    "FlacSettings": each(HONOURED, "bitDepth channels sampleRate"),
    "AiffSettings": each(HONOURED, "bitDepth channels sampleRate"),
    "WavSettings": {
        **each(HONOURED, "bitDepth channels sampleRate"),
        "format": only("RIFF", "RF64"),
    },
}


def codec_spec(node: Node) -> AudioSpec:
    """Of an AudioCodecSettings."""
    node.unused(*(other for other, _ in _CODECS.values()))
    if node.get("codec") == "PASSTHROUGH":
        best = _AAC_QUALITIES["HIGH"]
        return AudioSpec(codec="AAC", profile="AAC-LC", quality=best, passthrough=True)
    name, read = node.choose("codec", _CODECS)
    return read(node.child(name))
