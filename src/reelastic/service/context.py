"""What every operation works with."""

from collections.abc import Callable
from dataclasses import dataclass

from reelastic.settings import Settings
from reelastic.store.database import Database


@dataclass(frozen=True)
class Context:
    settings: Settings
    database: Database
    # Tells this process's worker, without blocking, that there is a job to start or to stop.
    wake: Callable[[], None] = lambda: None

    def arn(self, kind: str, resource_id: str) -> str:
        region, account = self.settings.region, self.settings.account_id
        return f"arn:aws:elastictranscoder:{region}:{account}:{kind}/{resource_id}"
