"""Encryption of samples, how players learn to get its keys, and the servers that give them."""

from typing import Literal

from reelastic.spec.locations import DataKey
from reelastic.spec.values import Value

FAIRPLAY = "94ce86fb-07ff-4f43-adb8-93d2fa968ca2"
PLAYREADY = "9a04f079-9840-4286-ab92-e65be0885f95"
CLEAR_KEY = "e2719d58-a985-b3c9-781a-b030af78d30e"

# As in ISO/IEC 23001-7. Outside MP4, "cbcs" is HLS's SAMPLE-AES.
Scheme = Literal["cenc", "cbcs"]


class HlsKey(Value, frozen=True, omit_defaults=True):
    """The attributes of an EXT-X-KEY that belong to one DRM system."""

    uri: str
    format: str | None = None
    versions: str | None = None
    key_id: bytes = b""


class DrmSystem(Value, frozen=True, kw_only=True, omit_defaults=True):
    """What one system's players need to ask for a key. It is data, never markup."""

    dash_id: str | None = None  # None: it is not in the MPD
    pssh: bytes = b""  # whole boxes
    playready_object: bytes = b""
    licence_url: str | None = None
    hls: HlsKey | None = None


class SampleEncryption(Value, frozen=True, kw_only=True, tag="samples"):
    """All tracks of an output have the one key."""

    scheme: Scheme
    key: DataKey  # its IV is for "cbcs"; in "cenc" each sample has its own
    key_id: str = ""  # a UUID
    systems: tuple[DrmSystem, ...] = ()
    list_iv: bool = True  # in playlists
    clear_segments: int = 0  # at the start


class TrackRange(Value, frozen=True):
    """Of pixels in a frame, or of channels. Both ends are included."""

    least: int | None = None
    most: int | None = None

    def holds(self, value: int) -> bool:
        return (self.least or 0) <= value <= (self.most or value)


class KeyUsage(Value, frozen=True):
    """The tracks that share a key."""

    label: str
    video: TrackRange | None = None
    audio: TrackRange | None = None


class KeyServer(Value, frozen=True, kw_only=True):
    """What to ask a SPEKE server for."""

    url: str
    version: Literal[1, 2]
    content_id: str
    scheme: Scheme
    usages: tuple[KeyUsage, ...]  # a track that fits none stays clear
    dash_systems: tuple[str, ...] = ()
    hls_systems: tuple[str, ...] = ()
    iv: bytes = b""  # the server may answer with another
