"""How a job claims the names that it is about to write."""

from collections.abc import Sequence, Set
from typing import Protocol

Name = tuple[str, str]  # bucket and key


class Names(Protocol):
    """One run of one job. Whatever a method raises ends the stage, with nothing more touched."""

    def reserve(self, names: Sequence[Name]) -> Set[Name]:
        """Returns those that other unfinished jobs hold, and takes the rest, all in one step."""

    def begin(self, names: Sequence[Name]) -> None:
        """Records durably that these were found free, so what appears there is this job's."""

    def begun(self) -> Set[Name]:
        """What `begin` was given in any run of this job."""

    def fence(self) -> None:
        """Raises if the job has passed to another worker. Called before each write or delete."""


class UnsharedNames:
    """For a job that is never resumed. Conditional writes alone guard against other writers."""

    def __init__(self) -> None:
        self._begun: set[Name] = set()

    def reserve(self, names: Sequence[Name]) -> Set[Name]:
        return frozenset()

    def begin(self, names: Sequence[Name]) -> None:
        self._begun.update(names)

    def begun(self) -> Set[Name]:
        return frozenset(self._begun)

    def fence(self) -> None:
        """Nobody can take the job over."""
