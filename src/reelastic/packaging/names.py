"""The keys and content types of an output's files. Keys are plain concatenation."""

from urllib.parse import quote

from reelastic.frontends.elastictranscoder.wire.job import CreateJobPlaylist
from reelastic.spec.plan import OutputPlan
from reelastic.spec.rendition import HLS_DELIVERIES, Rendition

HLS_TYPE = "application/x-mpegURL"

# FFmpeg plays no HLS whose media has an unknown extension.
_MEDIA_SUFFIXES = {"hls4": ".ts", "hls-fmp4": ".mp4"}
_MANIFEST_SUFFIXES = {
    "HLSv3": (".m3u8",),
    "HLSv4": (".m3u8",),
    "MPEG-DASH": (".mpd",),
    "Smooth": (".ism", ".ismc"),
}
_CONTENT_TYPES = {
    "mp4": "{kind}/mp4",
    "fmp4": "{kind}/mp4",
    "webm": "{kind}/webm",
    "ts": "video/MP2T",
    "flv": "video/x-flv",
    "mpg": "video/mpeg",
    "mxf": "application/mxf",
    "gif": "image/gif",
    "mp3": "audio/mpeg",
    "mp2": "audio/mpeg",
    "flac": "audio/flac",
    "oga": "audio/ogg",
    "ogg": "audio/ogg",
    "wav": "audio/wav",
}

Output = OutputPlan | Rendition


def media_key(output: Output, segment: int = 0) -> str:
    """The object that holds a segment."""
    if output.delivery == "hls3":
        return f"{output.key}{segment:05}.ts"
    return output.key + _MEDIA_SUFFIXES.get(output.delivery, "")


def media_playlist_key(output: Output) -> str:
    return f"{output.key}.m3u8" if output.delivery == "hls3" else f"{output.key}_v4.m3u8"


def iframe_playlist_key(output: Output) -> str:
    return f"{output.key}_iframe.m3u8"


def stored_key_key(output: Output) -> str:
    """Where the key of a protected HLS output is stored."""
    return f"{output.key}.key"


def is_hls(output: Output) -> bool:
    return output.delivery in HLS_DELIVERIES


def has_iframe_playlist(output: Output) -> bool:
    return output.delivery in ("hls4", "hls-fmp4") and output.video is not None


def first_keys(output: OutputPlan) -> list[str]:
    """The keys that are known before encoding, media first."""
    keys = [media_key(output)]
    if is_hls(output):
        keys.append(media_playlist_key(output))
    if has_iframe_playlist(output):
        keys.append(iframe_playlist_key(output))
    return keys


def playlist_keys(playlist: CreateJobPlaylist, prefix: str) -> list[str]:
    return [prefix + playlist.name + suffix for suffix in _MANIFEST_SUFFIXES[playlist.format]]


def content_type(output: Output) -> str:
    return _CONTENT_TYPES[output.container].format(kind="video" if output.video else "audio")


def relative_uri(key: str, manifest_key: str) -> str:
    """The URI by which the manifest stored at `manifest_key` reaches the object `key`."""
    *here, _ = manifest_key.split("/")
    parts = key.split("/")
    while here and len(parts) > 1 and here[0] == parts[0]:
        del here[0], parts[0]
    uri = "../" * len(here) + quote("/".join(parts))
    return f"./{uri}" if uri.startswith("/") else uri
