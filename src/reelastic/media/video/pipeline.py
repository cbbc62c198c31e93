"""Decodes a task's pictures once, and hands each writer the one for each of its slots."""

import math
from collections.abc import Sequence
from contextlib import closing
from fractions import Fraction

from reelastic.media.demux import Damage
from reelastic.media.task import EncoderThread
from reelastic.media.video.compositing import MIX_STEPS, black
from reelastic.media.video.decoding import Decoded, decode_video
from reelastic.media.video.restoring import restored
from reelastic.media.video.scaling import Scaler
from reelastic.media.video.writers import Writer
from reelastic.spec.facts import MediaFacts, VideoFacts
from reelastic.spec.failures import Fault, JobError
from reelastic.spec.plan import Cut
from reelastic.spec.sources import Source
from reelastic.spec.times import nearest

# Deinterlacing a frame takes the one before it.
_RUN_UP_FRAMES = 2
_LONGEST_MIX_FRAMES = Fraction(3, 2)
_BLACK_FRAME = Fraction(1, 30)  # seconds, in an input that has no video


class _Feed:
    """The slots of one writer that one cut fills.

    A slot takes the last picture before its deadline, as in FFmpeg's fps filter. That depends on
    times alone, so chunks agree with each other and with a run in one piece.
    """

    def __init__(
        self, encoder: EncoderThread[Writer], cut: Cut, is_last: bool, video: VideoFacts | None
    ) -> None:
        self.encoder, writer = encoder, encoder.worker
        self._step = writer.step
        self._slack = writer.step / 2
        if writer.timely:
            self._slack = min(1 / video.rate if video else _BLACK_FRAME, writer.step) / 2
        elif writer.blends:
            self._slack /= MIX_STEPS
        self._offset = cut.start - cut.position + self._slack
        first, stop = map(self._slots_before, (cut.start, cut.start + cut.duration))
        if writer.timely:  # its slack differs from cut to cut, and they must agree on each join
            first, stop = (math.ceil(time / writer.step) for time in (cut.position, cut.end))
        self.next = max(writer.first, first)
        self.stop = writer.stop if is_last else min(writer.stop, stop)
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

    def weights(self, count: int, since: Fraction, until: Fraction) -> list[int]:
        """Of the next picture, in those of the slots just taken that have any of it."""
        first = max(self.next - count, self._slots_before(since + self._slack))
        times = (slot * self._step + self._offset - self._slack for slot in range(first, self.next))
        shares = (nearest(MIX_STEPS * (time - since) / (until - since)) for time in times)
        return [share for share in shares if share] if since < until else []


def encode_cut(
    cuts: Sequence[Cut],
    number: int,
    source: Source,
    facts: MediaFacts,
    encoders: Sequence[EncoderThread[Writer]],
    threads: int,
    damage: Damage,
) -> None:
    cut, video = cuts[number], facts.video
    feeds = [_Feed(encoder, cut, number == len(cuts) - 1, video) for encoder in encoders]
    feeds = [feed for feed in feeds if feed.next < feed.stop]

    def show_black(until: Fraction | None) -> None:
        for feed in feeds:
            if count := feed.take(until):
                target = feed.encoder.worker.target(number)
                frame = black(target.layout.crop.size, target.pixel_format, target.colour)
                feed.encoder.submit(Writer.write, frame, number, count)

    if not (feeds and video):
        show_black(None)
        return
    scaler = Scaler(video, [feed.encoder.worker.target(number) for feed in feeds], threads)
    fields = any(feed.encoder.worker.step * video.rate < Fraction(2, 3) for feed in feeds)
    start = min(feed.deadline for feed in feeds) - _RUN_UP_FRAMES / video.rate

    def show(picture: Decoded, until: Fraction | None, following: Decoded | None = None) -> bool:
        """Whether any slot is still empty."""
        for target, feed in enumerate(feeds):
            if not (count := feed.take(until)):
                continue
            frame, weights = scaler.picture(picture, target), []
            if following and feed.encoder.worker.blends:
                # A picture that stays for long is mixed only as it goes.
                since = max(picture.time, following.time - _LONGEST_MIX_FRAMES / video.rate)
                weights = feed.weights(count, since, following.time)
            if count > len(weights):
                feed.encoder.submit(Writer.write, frame, number, count - len(weights))
            for weight in weights:
                assert following
                other = scaler.picture(following, target)
                feed.encoder.submit(Writer.write_mix, frame, other, weight, number)
        return any(feed.next < feed.stop and not feed.encoder.failed for feed in feeds)

    if video.padded:
        show_black(video.start)
    showing: Decoded | None = None
    with closing(decode_video(source, facts, start, threads, damage)) as decoded:
        for picture in restored(decoded, source, facts, fields):
            if showing and picture.time >= cut.start + cut.duration:
                break
            if showing and not show(showing, picture.time, picture):
                return
            showing = picture
    if showing is None:
        raise JobError(Fault.DAMAGED, f"No picture of input #{cut.input + 1} can be decoded.")
    show(showing, video.end if video.padded else None)
    show_black(None)
