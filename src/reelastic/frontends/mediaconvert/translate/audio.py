"""An output's audio descriptions."""

from collections.abc import Sequence

from msgspec.structs import replace

from reelastic.frontends.mediaconvert.translate import audio_codecs, audio_selectors
from reelastic.frontends.mediaconvert.translate.reader import HONOURED, Job, Node, Rules, each, only
from reelastic.spec.audio import AudioLabels, AudioRole, Loudness
from reelastic.spec.job import AudioSpec

# The audio types of ISO/IEC 13818-1.
_ROLES: dict[int, AudioRole | None] = {
    0: None,
    1: "clean_effects",
    2: "hearing_impaired",
    3: "visual_impaired",
}

RULES: Rules = {
    **audio_codecs.RULES,
    **audio_selectors.RULES,
    "AudioDescription": {
        **each(HONOURED, "audioSourceName audioTypeControl codecSettings remixSettings"),
        **each(HONOURED, "customLanguageCode languageCode languageCodeControl streamName"),
        "audioType": only(*_ROLES),
        "audioNormalizationSettings": HONOURED,
    },
    "AudioNormalizationSettings": {
        **each(HONOURED, "algorithm algorithmControl correctionGateLevel loudnessLogging"),
        **each(HONOURED, "peakCalculation targetLkfs truePeakLimiterThreshold"),
    },
}


def audio_specs(descriptions: Sequence[Node], job: Job) -> tuple[AudioSpec, ...]:
    return tuple(_audio_spec(node, job) for node in descriptions)


def _audio_spec(node: Node, job: Job) -> AudioSpec:
    node.need("codecSettings")
    spec = audio_codecs.codec_spec(node.child("codecSettings"))
    remix = audio_selectors.remix_matrix(node.child("remixSettings"))
    if remix and len(remix) not in ([spec.channels] if spec.channels else spec.channel_choices):
        reason = f"Gives {len(remix)} channels, which the codec settings do not"
        raise node.error(reason, "remixSettings")
    loudness = _loudness(node)
    if spec.passthrough and (remix or loudness):
        changes = "remixSettings" if remix else "audioNormalizationSettings"
        raise node.error("Cannot be used with the codec PASSTHROUGH", changes)
    name = node.get("audioSourceName") or "Audio Selector 1"
    return replace(
        spec,
        sources=audio_selectors.audio_sources(name, job),
        remix=remix,
        labels=_labels(node, spec.labels),
        loudness=loudness,
    )


def _loudness(description: Node) -> Loudness | None:
    node = description.child("audioNormalizationSettings")
    gated = node.get("algorithm") != "ITU_BS_1770_1"
    target = node.get("targetLkfs", -23 if gated else -24)
    corrects = node.get("algorithmControl") != "MEASURE_ONLY"
    loudness = Loudness(
        target=target if corrects else None,
        peak=node.get("truePeakLimiterThreshold", 0),
        gated=gated,
        floor=node.get("correctionGateLevel", -70),
        log=node.get("loudnessLogging") == "LOG",
        log_peak=node.get("peakCalculation") == "TRUE_PEAK",
    )
    given = "audioNormalizationSettings" in description.value
    return loudness if given and (corrects or loudness.log) else None


def _language(node: Node) -> str | None:
    listed = node.get("languageCode", "").lower()
    if not (custom := node.get("customLanguageCode")):
        return listed or None
    from langcodes import Language  # slow to load

    try:
        if len(code := Language.get(custom).language or "und") < 3:
            Language.get(code).to_alpha3()
    except (ValueError, LookupError):
        reason = f"{custom} is not a language code of ISO 639 or RFC 5646"
        raise node.error(reason, "customLanguageCode") from None
    return str(custom)


def _labels(node: Node, of_codec: AudioLabels) -> AudioLabels:
    role = _ROLES[node.get("audioType", 0)]
    return AudioLabels(
        language=_language(node),
        force_language=node.get("languageCodeControl") == "USE_CONFIGURED",
        role=of_codec.role or role,
        force_role=node.get("audioTypeControl") == "USE_CONFIGURED" or of_codec.force_role,
        name=node.get("streamName") or None,
    )
