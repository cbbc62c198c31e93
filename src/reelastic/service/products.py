"""The names of what a job has made, as far as they follow from the job itself."""

from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from reelastic.frontends.elastictranscoder.wire.job import JobOutput, Playlist
from reelastic.frontends.elastictranscoder.wire.order import Order
from reelastic.frontends.elastictranscoder.wire.preset import Thumbnails
from reelastic.frontends.elastictranscoder.wire.protection import Encryption
from reelastic.packaging import names
from reelastic.plan.geometry import Shown, thumbnail_layout
from reelastic.spec.plan import OutputPlan

_MOST_THUMBNAILS = 12


class Product(NamedTuple):
    """A complete output or playlist."""

    part: JobOutput | Playlist
    key: str  # of the file that a player opens
    content_type: str
    has_video: bool
    locked: bool  # no player can read it without a key


def products(order: Order) -> list[Product]:
    outputs = {o.key: _of_output(order, o) for o in order.job.outputs if o.status == "Complete"}
    found = []
    for playlist in order.job.playlists:
        if playlist.status == "Complete":
            members = [outputs[key] for key in playlist.output_keys]
            found.append(
                Product(
                    playlist,
                    names.playlist_keys(playlist, order.prefix)[-1],
                    names.HLS_TYPE if playlist.format.startswith("HLS") else "",
                    any(member.has_video for member in members),
                    any(member.locked for member in members),
                )
            )
    return [*found, *outputs.values()]


def layouts(order: Order) -> list[OutputPlan]:
    """Enough of each complete output's plan to name its files."""
    return [_layout(order, output) for output in order.job.outputs if output.status == "Complete"]


def poster_key(order: Order) -> str | None:
    return f"{order.prefix}{order.options.poster}.jpg" if order.options.poster else None


def thumbnail_series(order: Order) -> Iterator[dict[int, str]]:
    """Some keys of each series that there may be, by the second that they show."""
    for output in order.job.outputs:
        spec, pattern = order.presets[output.preset_id].thumbnails, output.thumbnail_pattern
        if output.status != "Complete" or not (spec and pattern and output.width):
            continue
        if _is_sealed(output.thumbnail_encryption):
            continue
        interval = int(spec.interval or 60)
        # Less a little, since a thumbnail needs a frame that starts at its time.
        count = max((output.duration_millis or 0) - 200, 0) // (interval * 1000) + 1
        numbers = range(0, count, -(-count // _MOST_THUMBNAILS))
        sizes = _thumbnail_sizes(order, output, spec) if "{resolution}" in pattern else [""]
        for size in sizes:
            name = f"{pattern.replace('{resolution}', size)}.{spec.format or 'png'}"
            yield {
                n * interval: order.prefix + name.replace("{count}", f"{n + 1:05}") for n in numbers
            }


def _thumbnail_sizes(order: Order, output: JobOutput, spec: Thumbnails) -> list[str]:
    """A job does not keep its input's rotation or pixel shape, so these are the likely sizes."""
    shapes = [(output.width, output.height)]
    if detected := order.job.inputs[0].detected_properties:
        shapes += [(detected.width, detected.height), (detected.height, detected.width)]
    pictures = [Shown(Fraction(w), Fraction(h)) for w, h in shapes if w and h]
    frames = [thumbnail_layout(picture, spec).frame for picture in pictures]
    return list(dict.fromkeys(f"{frame.width}x{frame.height}" for frame in frames))


def _layout(order: Order, output: JobOutput) -> OutputPlan:
    return OutputPlan(
        index=int(output.id) - 1,
        key=order.prefix + output.key,
        container=order.presets[output.preset_id].container,
        delivery=order.delivery(output),
        cuts=(),
        video="video" if output.width else None,
    )


def _of_output(order: Order, output: JobOutput) -> Product:
    layout = _layout(order, output)
    locked = _is_sealed(output.encryption) or any(
        playlist.hls_content_protection or playlist.play_ready_drm
        for playlist in order.job.playlists
        if output.key in playlist.output_keys
    )
    if names.is_hls(layout):
        key, content_type = names.media_playlist_key(layout), names.HLS_TYPE
    else:
        key, content_type = names.media_key(layout), names.content_type(layout)
    return Product(output, key, content_type, bool(output.width), locked)


def _is_sealed(encryption: Encryption | None) -> bool:
    """S3 undoes its own encryption for whoever may read."""
    return bool(encryption and encryption.mode and encryption.mode.startswith("aes"))
