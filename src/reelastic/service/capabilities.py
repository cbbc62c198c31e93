"""What differs between installations, where it decides whether a job can be accepted."""

import shutil

from reelastic.settings import Settings
from reelastic.spec.values import Value


class Capabilities(Value, frozen=True):
    he_aac: bool
    folder_storage: bool  # folders have no server-side encryption


def capabilities_of(settings: Settings) -> Capabilities:
    return Capabilities(
        he_aac=shutil.which("aac-enc") is not None, folder_storage=settings.storage == "local"
    )
