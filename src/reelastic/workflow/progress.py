"""How far a job is, and how long the rest will take."""

from reelastic.spec.result import Progress

_ENCODING_SHARE = 0.98  # the rest is assembling and publishing


class Pace:
    """Measures from the first sign of work in this run, since an earlier run may have done much."""

    def __init__(self) -> None:
        self._first: tuple[float, float] | None = None  # a time, and the fraction done by then
        self._percent = 0

    def progress(self, encoded: float, now: float) -> Progress:
        done = min(encoded, 1) * _ENCODING_SHARE
        self._percent = max(self._percent, int(done * 100))  # a lost chunk does not turn it back
        if self._first is None or self._first[1] == 0:
            self._first = now, done
        since, done_then = self._first
        if done <= done_then:
            return Progress(percent=self._percent)
        remaining = (now - since) * (1 - done) / (done - done_then)
        return Progress(percent=self._percent, remaining_millis=round(remaining * 1000))
