"""How a job claims the names that it is about to write."""

from collections.abc import Sequence, Set
from typing import Protocol

Name = tuple[str, str]  # bucket and canonical key


class Names(Protocol):
    """One run of one job. Whatever a method raises ends the stage, with nothing more touched."""

    def reserve(self, names: Sequence[Name]) -> Set[Name]:
        """Waits until no other unfinished job holds any of them, and takes them all.

        Returns the names that earlier runs of this job took, and so may have written.
        """

    def fence(self) -> None:
        """Raises if the job has passed to another worker. Called before each batch of writes."""


class UnsharedNames:
    """For a job that is never resumed. Conditional writes alone guard against other writers."""

    def reserve(self, names: Sequence[Name]) -> Set[Name]:
        return frozenset()

    def fence(self) -> None:
        """Nobody can take the job over."""
