"""Decodes a task's pictures once, and hands each writer the one for each of its slots."""

import math
from collections.abc import Sequence
from contextlib import closing
from fractions import Fraction

from reelastic.media.demux import Damage
from reelastic.media.encoder_thread import EncoderThread
from reelastic.media.video.decoding import Decoded, decode_video
from reelastic.media.video.restoring import restored
from reelastic.media.video.scaling import Scaler
from reelastic.media.video.writers import Writer
from reelastic.spec.facts import MediaFacts, VideoFacts
from reelastic.spec.failures import Fault, JobError
from reelastic.spec.plan import Cut
from reelastic.spec.sources import Source

# Deinterlacing a frame takes the one before it.
_RUN_UP_FRAMES = 2


class _Feed:
    """The slots of one writer that one cut fills.

    A slot takes the last picture before its deadline, as in FFmpeg's fps filter. That depends on
    times alone, so chunks agree with each other and with a run in one piece.
    """

    def __init__(
        self, encoder: EncoderThread[Writer], cut: Cut, is_last: bool, video: VideoFacts
    ) -> None:
        self.encoder, writer = encoder, encoder.worker
        self._step = writer.step
        slack = min(1 / video.rate, writer.step) / 2 if writer.timely else writer.step / 2
        self._offset = cut.start - cut.position + slack
        self.next = max(writer.first, self._slots_before(cut.start))
        self.stop = writer.stop
        if not is_last:
            self.stop = min(writer.stop, self._slots_before(cut.start + cut.duration))
        self.deadline = self._deadline()

    def _deadline(self) -> Fraction:
        """In the input's time."""
        return self.next * self._step + self._offset

    def _slots_before(self, time: Fraction) -> int:
        """How many slots, counted from zero, have a deadline of `time` or earlier."""
        return math.floor((time - self._offset) / self._step) + 1

    def take(self, until: Fraction | None) -> int:
        """How many slots the picture fills that shows until then."""
        if until is not None and until < self.deadline:
            return 0
        stop = self.stop if until is None else min(self.stop, self._slots_before(until))
        count, self.next = stop - self.next, stop
        self.deadline = self._deadline()
        return count


def encode_cut(
    cut: Cut,
    is_last: bool,
    source: Source,
    facts: MediaFacts,
    encoders: Sequence[EncoderThread[Writer]],
    threads: int,
    damage: Damage,
) -> None:
    video = facts.video
    assert video
    feeds = [_Feed(encoder, cut, is_last, video) for encoder in encoders]
    feeds = [feed for feed in feeds if feed.next < feed.stop]
    if not feeds:
        return
    scaler = Scaler(video, [feed.encoder.worker.target(cut.input) for feed in feeds], threads)
    fields = any(feed.encoder.worker.step * video.rate < Fraction(2, 3) for feed in feeds)
    start = min(feed.deadline for feed in feeds) - _RUN_UP_FRAMES / video.rate

    def show(picture: Decoded, until: Fraction | None) -> bool:
        """Whether any slot is still empty."""
        for number, feed in enumerate(feeds):
            if count := feed.take(until):
                feed.encoder.submit(Writer.write, scaler.picture(picture, number), cut.input, count)
        return any(feed.next < feed.stop and not feed.encoder.failed for feed in feeds)

    showing: Decoded | None = None
    with closing(decode_video(source, facts, start, threads, damage)) as decoded:
        for picture in restored(decoded, source, facts, fields):
            if showing and picture.time >= cut.start + cut.duration:
                break
            if showing and not show(showing, picture.time):
                return
            showing = picture
    if showing is None:
        raise JobError(Fault.DAMAGED, f"No picture of input #{cut.input + 1} can be decoded.")
    show(showing, None)
