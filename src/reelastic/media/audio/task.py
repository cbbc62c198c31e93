"""The audio half of a task: every track, whole, each on a thread of its own."""

from pathlib import Path

import av

from reelastic.media.audio.limiter import Limiter, ceiling_for
from reelastic.media.audio.mixing import Format
from reelastic.media.audio.mp3 import Mp3Writer
from reelastic.media.audio.pipeline import Mix, mixed_blocks
from reelastic.media.audio.writers import AudioWriter, CodecWriter
from reelastic.media.copying import copy_audio
from reelastic.media.demux import Damage
from reelastic.media.encoder_thread import EncoderThread
from reelastic.media.pieces import piece_name
from reelastic.media.task import RunningTask
from reelastic.spec.encodes import AudioEncode


class AudioTask:
    def __init__(self, running: RunningTask) -> None:
        self._running = running
        self._encoders: dict[str, EncoderThread[AudioWriter]] = {}
        self.damage = Damage()

    @property
    def done(self) -> float:
        return max((encoder.worker.done for encoder in list(self._encoders.values())), default=1)

    def run(self) -> None:
        running = self._running
        with running.encoding(self._encoders):
            for name in running.task.audio:
                with running.failing([name]):
                    self._start(name)
            if self._encoders:
                self._encode()
                running.note(self.damage, self._encoders)

    def _start(self, name: str) -> None:
        running = self._running
        spec = running.plan.audio[name]
        path = running.folder / piece_name(name, spec.codec)
        if spec.copy:
            source, facts = running.sources.inputs[0], running.plan.inputs[0]
            running.result.pieces[name] = copy_audio(source, facts, spec, path, self.damage)
        else:
            self._encoders[name] = EncoderThread(_writer(spec, path))

    def _encode(self) -> None:
        running, cuts = self._running, self._running.plan.timelines[self._running.task.timeline]
        users: dict[Mix, list[EncoderThread[AudioWriter]]] = {}
        for encoder in self._encoders.values():
            spec = encoder.worker.spec
            users.setdefault((Format(spec.sample_rate, spec.mix), spec.samples), []).append(encoder)
        inputs = [running.plan.inputs[cut.input] for cut in cuts]
        limiters = {mix: Limiter(ceiling_for(inputs, mix[0].channels)) for mix in users}

        def send(mix: Mix, block: av.AudioFrame | None) -> None:
            for limited in limiters[mix].feed(block):
                for encoder in users[mix]:
                    encoder.submit(AudioWriter.write, limited)

        for cut in cuts:
            source, facts = running.sources.inputs[cut.input], running.plan.inputs[cut.input]
            blocks = mixed_blocks(cut, cut is cuts[-1], source, facts, [*users], self.damage)
            for mix, block in blocks:
                send(mix, block)
            self.damage.end_cut(cut, "audio", facts.losses)
        for mix in users:
            send(mix, None)


def _writer(spec: AudioEncode, path: Path) -> AudioWriter:
    # These are imported late, since few jobs need them and they are slow to load.
    if spec.codec == "vorbis":
        from reelastic.media.audio.vorbis import VorbisWriter

        return VorbisWriter(spec, path)
    if spec.profile in ("HE-AAC", "HE-AACv2"):
        from reelastic.media.audio.he_aac import HeAacWriter

        return HeAacWriter(spec, path)
    return (Mp3Writer if spec.codec == "mp3" else CodecWriter)(spec, path)
