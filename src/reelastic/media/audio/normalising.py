"""Finds the gain for each encode before planning, and checks it on what the codec made."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av

from reelastic.media.audio.loudness import Meter
from reelastic.media.audio.mixing import Format, Route, TimedFrame, batched, blocks
from reelastic.media.audio.pipeline import Mixer
from reelastic.media.late_tracks import with_all_tracks
from reelastic.spec.audio import Level, Loudness
from reelastic.spec.encodes import AudioEncode
from reelastic.spec.failures import JobWarning, WarningKind
from reelastic.spec.plan import Cut, Plan
from reelastic.spec.sources import Sources

_TOLERANCE = 0.5  # LU, as EBU R 128 allows
_METER_ERROR = 0.1  # by which two meters may differ, in LU and in dB
_ROOM = 0.3  # dB
_MOST_ATTEMPTS = 4
_MOST_CODEC_LOSS = 6  # LU that are made up for
_OPUS_RATE = 48000  # at which it is always decoded


def find_gains(
    plan: Plan, cuts: Sequence[Cut], encodes: Sequence[AudioEncode], sources: Sources
) -> list[float | None]:
    """One decode serves all. None stands for a mix that is too quiet to be corrected."""
    inputs = list(map(with_all_tracks, sources.inputs, plan.inputs))
    mixer = Mixer(plan, cuts, Sources(inputs, audio_files=sources.audio_files))
    meters = {e.audio_mix: Meter(Format(e.sample_rate, e.mix)) for e in encodes}
    for mix, block in mixer.blocks([*meters]):
        meters[mix].feed(block)

    def gain(encode: AudioEncode) -> float | None:
        meter, wanted = meters[encode.audio_mix], encode.loudness
        assert wanted and wanted.target is not None and encode.level
        if meter.loudness(wanted.gated) < wanted.floor:
            return None
        return meter.gain_for(wanted.target, encode.level.ceiling, wanted.gated)

    return list(map(gain, encodes))


def measure_piece(path: Path, encode: AudioEncode, advance: Callable[[], None]) -> Meter:
    rate = _OPUS_RATE if encode.codec == "opus" else encode.sample_rate
    form, samples = Format(rate, encode.channels), encode.samples * rate // encode.sample_rate
    meter = Meter(form)
    with av.open(str(path)) as piece:
        frames = (TimedFrame(frame, None) for frame in piece.decode(audio=0))
        for block in blocks(batched(frames), Fraction(0), samples, form, Route()):
            meter.feed(block)
            advance()
    meter.feed(None)
    return meter


class Verdict(NamedTuple):
    retry: Level | None = None
    warnings: tuple[JobWarning, ...] = ()


def _is_hard_limited(mix: Meter, aim: float, ceiling: float, gated: bool) -> bool:
    return mix.limited_loudness(aim - mix.loudness(gated), ceiling, gated) < aim - _TOLERANCE


def judge(wanted: Loudness, level: Level, mix: Meter, decoded: Meter) -> Verdict:
    """A lossy codec adds to the peaks and takes from the loudness, by no known amounts."""
    assert wanted.target is not None
    loudness, peak = decoded.loudness(wanted.gated), float(decoded.peaks().max())
    short, over = wanted.target - loudness, peak - wanted.peak
    too_high = over > -_METER_ERROR
    if not too_high and abs(short) <= _TOLERANCE - _METER_ERROR:
        return Verdict()
    if level.attempt < _MOST_ATTEMPTS:
        gated, ceiling = wanted.gated, level.ceiling
        codec_loss = mix.limited_loudness(level.gain, ceiling, gated) - loudness
        aim = wanted.target + min(codec_loss, _MOST_CODEC_LOSS)
        if too_high:
            # The next encode's peaks fall elsewhere, so each attempt leaves more room.
            highest = min(ceiling, float(mix.peaks().max()) + level.gain)
            # A single high peak is chance, so it is taken at its word only for the last attempt.
            is_last = level.attempt == _MOST_ATTEMPTS - 1
            ceiling = highest - (over if is_last else min(over, 1)) - _ROOM * level.attempt
        elif level.attempt < _MOST_ATTEMPTS - 1 and _is_hard_limited(mix, aim, ceiling, gated):
            ceiling += max(
                0, -over - _ROOM - _METER_ERROR
            )  # room that the codec turns out not to need
        gain = mix.gain_for(aim, ceiling, gated)
        if too_high or max(abs(gain - level.gain), ceiling - level.ceiling) > _METER_ERROR:
            return Verdict(Level(gain, ceiling, level.attempt + 1))
    if over <= 0 and abs(short) <= _TOLERANCE:
        return Verdict()
    text = (
        f"The audio has {loudness:.1f} LUFS and peaks at {peak:.1f} dBTP, where {wanted.target:g} "
        f"and at most {wanted.peak:g} were asked for; use a lower target or a higher bit rate."
    )
    return Verdict(warnings=(JobWarning(WarningKind.AUDIO_LEVEL, text),))
