import pytest

from reelastic.retry import Backoff


@pytest.mark.parametrize(("failures", "ceiling"), [(1, 1), (2, 2), (4, 8), (5, 10), (10**6, 10)])
def test_pauses_double_up_to_the_longest_with_jitter(failures, ceiling):
    pauses = {Backoff(first=1, longest=10).pause(failures) for _ in range(20)}
    assert len(pauses) > 1
    assert all(ceiling / 2 <= pause <= ceiling for pause in pauses)


def failing(*errors):
    left = list(errors)

    def action():
        if left:
            raise left.pop(0)
        return "done"

    return action


def is_transient(error):
    return isinstance(error, TimeoutError)


def test_only_passing_faults_are_repeated():
    backoff = Backoff(first=0.001)
    assert backoff.run(failing(TimeoutError(), TimeoutError()), is_transient) == "done"
    with pytest.raises(KeyError):
        backoff.run(failing(TimeoutError(), KeyError()), is_transient)


def test_patience_ends():
    with pytest.raises(TimeoutError):
        Backoff(timeout=0).run(failing(TimeoutError()), is_transient)
