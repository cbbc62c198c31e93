"""What every operation works with."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from reelastic.db.database import Database
from reelastic.db.installation import require_master_key, shared_value
from reelastic.db.jobs import Entry
from reelastic.db.keys import SecretCipher
from reelastic.refusals import ApiError, Refusal
from reelastic.service.capabilities import Capabilities, capabilities_of
from reelastic.settings import Settings
from reelastic.storage.master_key import derive_key

if TYPE_CHECKING:
    from reelastic.notify.sender import Sender


@dataclass(frozen=True)
class Context:
    settings: Settings
    database: Database
    # Tells this process's worker, without blocking, that there is a job to start or to stop.
    wake: Callable[[], None] = lambda: None
    # Stores more in the transaction that accepts these jobs, or raises to store nothing.
    before_commit: Callable[[Connection, Sequence[Entry]], None] = lambda *_: None

    def refusal(self, refusal: Refusal, **fields: object) -> ApiError:
        return ApiError(refusal, "", account=self.settings.account_id, **fields)

    @cached_property
    def capabilities(self) -> Capabilities:
        return capabilities_of(self.settings)

    @cached_property
    def secret_cipher(self) -> SecretCipher:
        """Its first use may write to the database, so ask for it outside a transaction."""
        require_master_key(self.database, self.settings)
        return SecretCipher(self.settings)

    @cached_property
    def sender(self) -> "Sender":
        from reelastic.notify.sender import Sender

        return Sender(self.settings, lambda: self.signing_identity, self._passphrase)

    @cached_property
    def signing_identity(self) -> str:
        """The certificate and the locked key that sign notifications."""
        from reelastic.notify.signing import make_identity

        return shared_value(self.database, "signing_key", lambda: make_identity(self._passphrase))

    @property
    def _passphrase(self) -> bytes:
        return derive_key(self.settings, "signing")
