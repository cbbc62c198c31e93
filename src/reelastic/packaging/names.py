"""The keys and content types of an output's files."""

from urllib.parse import quote

from reelastic.spec.job import ManifestSpec
from reelastic.spec.plan import OutputPlan
from reelastic.spec.rendition import Rendition

HLS_TYPE = "application/x-mpegURL"

_MANIFEST_SUFFIXES = {"hls": (".m3u8",), "dash": (".mpd",), "smooth": (".ism", ".ismc")}
_CONTENT_TYPES = {
    "mp4": "{kind}/mp4",
    "fmp4": "{kind}/mp4",
    "ismv": "{kind}/mp4",
    "mov": "video/quicktime",
    "webm": "{kind}/webm",
    "ts": "video/MP2T",
    "flv": "video/x-flv",
    "mpg": "video/mpeg",
    "mxf": "application/mxf",
    "gif": "image/gif",
    "jpg": "image/jpeg",
    "aac": "audio/aac",
    "ac3": "audio/ac3",
    "eac3": "audio/eac3",
    "mp3": "audio/mpeg",
    "mp2": "audio/mpeg",
    "flac": "audio/flac",
    "oga": "audio/ogg",
    "ogg": "audio/ogg",
    "wav": "audio/wav",
    "srt": "application/x-subrip",
    "scc": "text/plain",
    "vtt": "text/vtt",
    "ttml": "application/ttml+xml",
}

Output = OutputPlan | Rendition


def media_key(output: Output, segment: int = 0) -> str:
    """The object that holds a segment."""
    if isinstance(output, Rendition) and output.timescale:
        time = round(output.segments[segment].start * output.timescale)
        return output.names.media_key(segment, time)
    return output.names.media_key(segment)


def init_key(output: Output) -> str:
    return output.names.init.format()


def media_playlist_key(output: Output) -> str:
    return output.names.playlist.format()


def iframe_playlist_key(output: Output) -> str:
    return output.names.iframe_playlist.format()


def stored_key_key(output: Output) -> str:
    """Where the key of a protected HLS output is stored."""
    return output.names.content_key.format()


def has_iframe_playlist(output: Output) -> bool:
    return bool(output.names.iframe_playlist)


def first_keys(output: Output) -> list[str]:
    """The keys that are known before encoding, media first."""
    playlists = (media_playlist_key(output), iframe_playlist_key(output))
    return [key for key in (media_key(output), init_key(output), *playlists) if key]


def manifest_keys(manifest: ManifestSpec) -> list[str]:
    """A player opens the last."""
    return [manifest.name.format() + suffix for suffix in _MANIFEST_SUFFIXES[manifest.format]]


def content_type(output: Output) -> str:
    kind = "video" if output.video else "audio" if output.audio else "application"
    return _CONTENT_TYPES[output.container].format(kind=kind)


def relative_uri(key: str, manifest_key: str) -> str:
    """The URI by which the manifest stored at `manifest_key` reaches the object `key`."""
    *here, _ = manifest_key.split("/")
    parts = key.split("/")
    while here and len(parts) > 1 and here[0] == parts[0]:
        del here[0], parts[0]
    uri = "../" * len(here) + quote("/".join(parts))
    return f"./{uri}" if uri.startswith("/") else uri
