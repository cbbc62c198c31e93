"""Rules for a preset's audio: what each codec and container can carry."""

from reelastic.frontends.elastictranscoder.rules.problems import Problems, either, whole_number
from reelastic.frontends.elastictranscoder.wire.preset import AudioCodecOptions, AudioParameters

HE_AAC_PROFILES = ("HE-AAC", "HE-AACv2")

_MPEG_RATES = ("22050", "32000", "44100", "48000")
_SAMPLE_RATES = {
    "AAC": (*_MPEG_RATES, "96000"),
    "HE-AAC": _MPEG_RATES,
    "HE-AACv2": _MPEG_RATES,
    "mp3": _MPEG_RATES,
    "mp2": _MPEG_RATES,
    "opus": ("48000",),
}
# Layer II has these bit rates alone. At 22050 Hz both layers follow MPEG-2, which stops at 160.
_MP2_KBPS = (32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320)
_MP2_KBPS_AT_22050 = (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160)


def aac_profile(audio: AudioParameters | None) -> str | None:
    """The profile that gets encoded, or None for another codec."""
    if not audio or audio.codec != "AAC":
        return None
    profile = audio.codec_options.profile if audio.codec_options else None
    return profile if profile in HE_AAC_PROFILES else "AAC-LC"


def audio_problems(audio: AudioParameters, container: str) -> Problems:
    yield from _sample_rate_problems(audio, container)
    yield from _bit_rate_problems(audio)
    if audio.codec_options:
        yield from _option_problems(audio.codec, audio.codec_options, container)
    if audio.audio_packing_mode not in (None, "SingleTrack") and container != "mxf":
        yield f"Audio:AudioPackingMode {audio.audio_packing_mode} needs the mxf container."
    if aac_profile(audio) == "HE-AACv2" and audio.channels == "1":
        yield "HE-AACv2 is always stereo; use HE-AAC for one channel."


def _sample_rate_problems(audio: AudioParameters, container: str) -> Problems:
    rate = audio.sample_rate or "auto"
    profile = aac_profile(audio)
    codec = profile if profile in HE_AAC_PROFILES else audio.codec
    rates = _SAMPLE_RATES.get(str(codec))
    if container == "mxf" and rate != "48000":
        yield "Audio:SampleRate must be 48000 in the mxf container."
    elif rates and rate not in ("auto", *rates):
        yield f"Audio:SampleRate must be {either(('auto', *rates))} for {codec}, not {rate}."
    elif (container, codec, rate) == ("flv", "mp3", "32000"):
        yield "The flv container cannot hold mp3 at 32000 Hz; use 44100."


def _bit_rate_problems(audio: AudioParameters) -> Problems:
    if audio.bit_rate is None:
        return
    halved = audio.sample_rate == "22050"
    field = f"Audio:BitRate of {audio.codec}" + (" at 22050 Hz" if halved else "")
    if audio.codec in ("flac", "pcm"):
        yield f"Audio:BitRate does not apply to {audio.codec}, which is lossless; remove it."
    elif audio.codec == "mp2":
        rates = _MP2_KBPS_AT_22050 if halved else _MP2_KBPS
        if int(audio.bit_rate) not in rates:
            yield f"{field} must be {either(rates)}, not {audio.bit_rate}."
    elif audio.codec == "mp3":
        yield from whole_number(field, audio.bit_rate, *((8, 160) if halved else (32, 320)))
    else:
        yield from whole_number("Audio:BitRate", audio.bit_rate, 8, 320)


def _option_problems(codec: str, options: AudioCodecOptions, container: str) -> Problems:
    for key, value, codecs in (
        ("Profile", options.profile, ("AAC",)),
        ("BitDepth", options.bit_depth, ("flac", "pcm")),
        ("BitOrder", options.bit_order, ("pcm",)),
        ("Signed", options.signed, ("pcm",)),
    ):
        if value and codec not in codecs:
            yield f"Audio:CodecOptions:{key} is an option of {either(codecs)}, not of {codec}."

    bits = options.bit_depth or "16"
    if (codec == "flac" or container == "mxf") and bits not in ("16", "24"):
        yield f"Audio:CodecOptions:BitDepth must be 16 or 24 for {codec} in {container}."
    elif codec == "pcm":
        signed = "Unsigned" if bits == "8" else "Signed"
        if options.signed not in (None, signed):
            yield f"Audio:CodecOptions:Signed must be {signed} for {bits}-bit pcm in {container}."
