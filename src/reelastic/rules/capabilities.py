"""What differs between installations, where it decides whether a job can be accepted."""

from reelastic.model.values import Value


class Capabilities(Value, frozen=True):
    he_aac: bool  # the program `aac-enc` is installed
    folder_storage: bool  # buckets are folders, which have no server-side encryption
