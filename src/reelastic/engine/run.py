"""What each stage of one job works with."""

import contextvars
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from reelastic.engine.halting import Halt
from reelastic.engine.pool import Arguments, Pool
from reelastic.engine.process import Errand
from reelastic.engine.scratch import Scratch
from reelastic.frontends.elastictranscoder.wire.order import Order
from reelastic.frontends.elastictranscoder.wire.protection import Encryption
from reelastic.settings import Settings
from reelastic.storage.bucket import Bucket
from reelastic.storage.buckets import open_bucket

if TYPE_CHECKING:
    from reelastic.storage.cipher import FileCipher
    from reelastic.storage.keys import Keys

T = TypeVar("T")
R = TypeVar("R")


@dataclass
class Run:
    order: Order
    settings: Settings
    pool: Pool
    scratch: Scratch
    halt: Halt
    buckets: dict[str, Bucket]

    def bucket(self, name: str) -> Bucket:
        if name not in self.buckets:
            self.buckets[name] = open_bucket(self.settings, name, self.order.pipeline.role)
        return self.buckets[name]

    @cached_property
    def keys(self) -> "Keys":
        from reelastic.storage.keys import Keys  # slow to load, and most jobs need none

        return Keys(self.settings, self.order.pipeline)

    def cipher(self, encryption: Encryption | None) -> "FileCipher | None":
        return self.keys.cipher(encryption) if encryption else None

    @property
    def limits(self) -> Settings:
        """The settings that a media process may know. The others hold secrets."""
        names = [name for name in Settings.__struct_fields__ if name.startswith("max_")]
        return Settings(**{name: getattr(self.settings, name) for name in names})

    def time_limit(self, media_seconds: float) -> float:
        """Far beyond honest work, for what goes on and on without ever standing still."""
        return self.settings.task_stall_seconds * (5 + media_seconds)

    def chore(
        self, media_seconds: float, function: Callable[[*Arguments], T], *args: *Arguments
    ) -> T:
        """Runs a call that is not an encode in a media process."""
        with self.pool.chores.turn(self.halt):
            errand = Errand(self.halt, self.time_limit(media_seconds))
            return self.pool.call(errand, function, *args)

    def each(self, action: Callable[[T], R], items: Sequence[T], width: int = 0) -> list[R]:
        """Maps in threads, by default one for each worker. Their logs still name the job."""
        width = min(width or self.pool.encodes.width, len(items))
        if width < 2:
            return [action(item) for item in items]
        context = contextvars.copy_context()
        with ThreadPoolExecutor(width) as threads:
            return list(threads.map(lambda item: context.copy().run(action, item), items))
