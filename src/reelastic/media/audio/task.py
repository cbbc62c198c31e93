"""The audio half of a task: every track, whole, with threads to decode, to mix and to encode."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from reelastic.media.audio.limiter import Limiter, ceiling_for
from reelastic.media.audio.mixing import Format
from reelastic.media.audio.mp3 import Mp3PartsWriter, Mp3Writer, is_worth_parts
from reelastic.media.audio.pipeline import Mixer
from reelastic.media.audio.writers import AudioWriter, CodecWriter
from reelastic.media.copying import copy_audio
from reelastic.media.demux import Damage
from reelastic.media.pieces import piece_name
from reelastic.media.task import EncoderThread, RunningTask
from reelastic.spec.audio import AudioMix, Level, loudness_log
from reelastic.spec.encodes import AudioEncode
from reelastic.spec.tasks import Piece

if TYPE_CHECKING:  # it loads numpy, which most jobs do without
    from reelastic.media.audio.loudness import Normaliser

# A mix, and how it is normalised. Encodes share the work where both are equal.
_Feed = tuple[AudioMix, Level | None]


class AudioTask:
    def __init__(self, running: RunningTask, threads: int) -> None:
        self._running = running
        # For each encoder. Video leaves no core idle.
        self._threads = 1 if running.task.video else threads // max(len(running.task.audio), 1)
        cuts = running.plan.timelines[running.task.timeline]
        self._mixer = Mixer(running.plan, cuts, running.sources)
        self._encoders: dict[str, EncoderThread[AudioWriter]] = {}
        self._limiters: dict[_Feed, Limiter | Normaliser] = {}
        self._copying = Damage()
        self._measured = 0  # blocks

    @property
    def done(self) -> float:
        return max((encoder.worker.done for encoder in list(self._encoders.values())), default=1)

    @property
    def activity(self) -> int:
        """Changes for as long as work goes on."""
        return self._mixer.packets + self._copying.packets + self._measured

    def run(self) -> None:
        running = self._running
        levels = {name: running.plan.audio[name].level for name in running.task.audio}
        while levels:
            encoders: dict[str, EncoderThread[AudioWriter]] = {}
            with running.encoding(encoders):
                for name in levels:
                    with running.failing([name]):
                        if writer := self._start(name):
                            encoders[name] = EncoderThread(writer, self._is_inline(writer.spec))
                self._encoders = self._encoders | encoders
                if encoders:
                    self._encode(encoders, levels)
            tried, levels = levels, {}
            for name in encoders.keys() - running.result.failures.keys():
                with running.failing([name]):
                    if again := self._check(name, tried[name]):
                        levels[name] = again

    def _is_inline(self, spec: AudioEncode) -> bool:
        """Where the encoder or the mixer has next to no work, a second thread only costs."""
        alone = len(self._running.task.audio) == 1 and not spec.level
        return spec.codec == "pcm" or (alone and self._mixer.passes_integers(spec.audio_mix))

    def _path(self, name: str) -> Path:
        return self._running.folder / piece_name(name, self._running.plan.audio[name].codec)

    def _start(self, name: str) -> AudioWriter | None:
        running = self._running
        spec, path = running.plan.audio[name], self._path(name)
        if not spec.copy:
            return _writer(spec, path, self._threads)
        source, facts = running.sources.inputs[0], running.plan.inputs[0]
        running.result.pieces[name] = copy_audio(source, facts, spec, path, self._copying)
        return None

    def _encode(
        self, encoders: Mapping[str, EncoderThread[AudioWriter]], levels: Mapping[str, Level | None]
    ) -> None:
        users: dict[AudioMix, dict[Level | None, list[EncoderThread[AudioWriter]]]] = {}
        for name, encoder in encoders.items():
            mix = encoder.worker.spec.audio_mix
            users.setdefault(mix, {}).setdefault(levels[name], []).append(encoder)
        self._limiters = {(m, level): self._limiter(m, level) for m in users for level in users[m]}
        for mix, block in self._mixer.blocks([*users]):
            for level, fed in users[mix].items():
                for limited in self._limiters[mix, level].feed(block):
                    for encoder in fed:
                        encoder.submit(AudioWriter.write, limited)
        for name, encoder in encoders.items():
            if losses := self._mixer.losses[encoder.worker.spec.audio_mix]:
                self._running.result.losses[name] = tuple(losses)

    def _limiter(self, mix: AudioMix, level: Level | None) -> "Limiter | Normaliser":
        if level is None:
            ceiling = ceiling_for(self._mixer.parts(mix), mix.channels)
            return Limiter(None if self._mixer.passes_integers(mix) else ceiling)
        from reelastic.media.audio.loudness import Normaliser

        return Normaliser(Format(mix.sample_rate, mix.channels), level.gain, level.ceiling)

    def _check(self, name: str, level: Level | None) -> Level | None:
        """Decodes a piece whose loudness matters. Gives the level with which to encode it again."""
        spec, result = self._running.plan.audio[name], self._running.result
        if not spec.loudness or spec.pick != "all":
            return None
        from reelastic.media.audio.normalising import judge, measure_piece

        decoded = measure_piece(self._path(name), spec, self._advance)
        if not isinstance(normaliser := self._limiters[spec.audio_mix, level], Limiter) and level:
            verdict = judge(spec.loudness, level, normaliser.meter, decoded)
            if verdict.retry:
                return verdict.retry
            result.warnings[name] = verdict.warnings
        if spec.loudness.log:
            path = self._running.folder / f"{name}.csv"
            decoded.write_log(path, spec.loudness.gated, spec.loudness.log_peak)
            result.pieces[loudness_log(name)] = Piece((str(path),), 0, 1)
        return None

    def _advance(self) -> None:
        self._measured += 1


def _writer(spec: AudioEncode, path: Path, threads: int) -> AudioWriter:
    # These are imported late, since few jobs need them and they are slow to load.
    if spec.codec == "vorbis":
        from reelastic.media.audio.vorbis import VorbisWriter

        return VorbisWriter(spec, path)
    if spec.profile in ("HE-AAC", "HE-AACv2"):
        from reelastic.media.audio.he_aac import HeAacWriter

        return HeAacWriter(spec, path)
    if spec.codec == "mp3" and threads > 1 and is_worth_parts(spec):
        return Mp3PartsWriter(spec, path, threads)
    return (Mp3Writer if spec.codec == "mp3" else CodecWriter)(spec, path)
