"""A measured figure beside its goal."""

from typing import NamedTuple


class Figure(NamedTuple):
    name: str
    value: float
    unit: str
    at_least: float | None = None
    at_most: float | None = None

    @property
    def met(self) -> bool:
        return (self.at_least or self.value) <= self.value <= (self.at_most or self.value)

    def __str__(self) -> str:
        goal = f">= {self.at_least}" if self.at_least else self.at_most and f"<= {self.at_most}"
        verdict = f"goal {goal}: {'met' if self.met else 'SHORT'}" if goal else ""
        return f"{self.name:<52}{self.value:>10.2f} {self.unit:<4} {verdict}"
