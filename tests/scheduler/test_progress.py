from hypothesis import given, settings
from hypothesis import strategies as st

from reelastic.scheduler.jobs import Pace


def test_time_left_follows_the_pace_of_this_run():
    pace = Pace()
    assert pace.progress(0.5, now=100).remaining_millis is None  # done by an earlier run
    later = pace.progress(0.75, now=110)
    assert later.percent == 73
    assert 10_000 <= later.remaining_millis <= 11_000


def test_waiting_for_a_slot_does_not_count_as_pace():
    pace = Pace()
    pace.progress(0, now=0)
    pace.progress(0.1, now=1000)
    assert 8_000 <= pace.progress(0.2, now=1001).remaining_millis <= 8_500


@settings(derandomize=True, max_examples=50)
@given(st.lists(st.integers(0, 1001)))
def test_progress_never_goes_back_or_reaches_the_end(thousandths):
    pace = Pace()
    shown = [pace.progress(each / 1000, now) for now, each in enumerate(thousandths)]
    percents = [progress.percent for progress in shown]
    assert percents == sorted(percents)
    assert all(0 <= each.percent < 100 and (each.remaining_millis or 0) >= 0 for each in shown)
