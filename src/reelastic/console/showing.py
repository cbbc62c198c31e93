"""What a job's page can play and show."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from reelastic.frontends.elastictranscoder.wire.job import JobOutput, Playlist
from reelastic.frontends.elastictranscoder.wire.order import Order
from reelastic.packaging.names import HLS_TYPE
from reelastic.refusals import ApiError
from reelastic.service.files import find_file
from reelastic.service.products import Product, poster_key, thumbnail_series
from reelastic.settings import Settings

# Those that browsers have players for, the most widely played first.
_PLAYED = (
    *("video/mp4", "video/webm", HLS_TYPE, "image/gif"),
    *("audio/mp4", "audio/mpeg", "audio/webm", "audio/ogg", "audio/flac", "audio/wav"),
)


class Reel(NamedTuple):
    product: Product
    media: Product  # what the player opens
    sound: Product | None = None  # played beside it


class Stills(NamedTuple):
    poster: str | None
    thumbnails: dict[int, str]  # by second


def reels(made: Sequence[Product]) -> list[Reel]:
    outputs = {each.part.key: each for each in made if isinstance(each.part, JobOutput)}
    found = []
    for product in made:
        if isinstance(product.part, Playlist) and product.content_type != HLS_TYPE:
            found.append(_paired(product, [outputs[key] for key in product.part.output_keys]))
        else:
            found.append(Reel(product, product))
    return sorted(
        (each for each in found if each.media.content_type in _PLAYED and not each.product.locked),
        key=lambda reel: _PLAYED.index(reel.media.content_type),
    )


def stills(settings: Settings, order: Order) -> Stills:
    def is_there(key: str) -> bool:
        with suppress(ApiError):  # the rest of the page does not depend on storage
            return find_file(settings, order, key, is_still=True) is not None
        return False

    poster = poster_key(order)
    thumbnails = next((each for each in thumbnail_series(order) if is_there(each[0])), {})
    return Stills(poster if poster and is_there(poster) else None, thumbnails)


def _paired(playlist: Product, members: Sequence[Product]) -> Reel:
    """Each member of a DASH or Smooth playlist is a whole MP4, which browsers play as it is."""
    best = max(members, key=lambda member: getattr(member.part, "width", None) or 0)
    sound = next((member for member in members if not member.has_video), None)
    return Reel(playlist, best, sound if best.has_video else None)
