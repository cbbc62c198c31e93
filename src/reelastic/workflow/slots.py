"""How much of this worker's room for media tasks is spoken for."""

from collections.abc import Callable


class Slots:
    """Only counts: it is the engine that makes tasks wait. Work is fetched while there is room."""

    def __init__(self, size: int, on_free: Callable[[], None]) -> None:
        self.size = size
        self._on_free = on_free
        self._holders: set[object] = set()

    @property
    def has_room(self) -> bool:
        return len(self._holders) < self.size

    def take(self, holder: object) -> None:
        self._holders.add(holder)

    def free(self, holder: object) -> None:
        self._holders.discard(holder)
        self._on_free()
