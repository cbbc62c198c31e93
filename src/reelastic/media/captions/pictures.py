"""Collects the CEA-608 and CEA-708 data that a video's pictures carry."""

import re
from contextlib import closing
from fractions import Fraction
from itertools import takewhile

from av.sidedata.sidedata import Type

from reelastic.media.captions.a53 import MARKERS, find_cc_data, without_padding
from reelastic.media.demux import Damage, Packet
from reelastic.media.video.decoding import decode_video
from reelastic.spec.facts import MediaFacts
from reelastic.spec.sources import Source

Pictures = list[tuple[Fraction, bytes]]

# MPEG-2 user data in the forms of DVD, SCTE 20 and Dish, which FFmpeg's decoder converts to A/53.
_OTHER_FORMS = re.compile(rb"\x00\x00\x01\xb2(?:CC\x01\xf8|\x03[\x01\x81]|\x05\x02)")
# These keep no presentation times, and FFmpeg may guess them in the order of decoding.
_UNTIMED = {"avi", "asf", "h264", "hevc", "mpegvideo"}


class PacketScanner:
    """Takes caption data from packets, which is many times faster than decoding them."""

    def __init__(self, codec: str, container: str) -> None:
        self._timed = container not in _UNTIMED
        self._codec = codec
        self._marker = MARKERS[codec]
        self.pictures: Pictures = []
        self.needs_decoding = False

    def scan(self, packet: Packet, time: Fraction | None) -> None:
        data = bytes(packet)
        if triplets := without_padding(find_cc_data(data, self._marker)):
            if time is None or not self._timed:
                self.needs_decoding = True
            else:
                self.pictures.append((time, triplets))
        elif self._codec == "mpeg2video" and _OTHER_FORMS.search(data):
            self.needs_decoding = True


def decode_pictures(source: Source, facts: MediaFacts, until: Fraction) -> Pictures:
    """For the rare files whose packets lack times or hold an older form of captions."""
    pictures: Pictures = []
    with closing(decode_video(source, facts, Fraction(0), 1, Damage())) as decoded:
        for frame, time, _ in takewhile(lambda picture: picture.time <= until, decoded):
            if Type.A53_CC in frame.side_data:
                pictures.append((time, without_padding(bytes(frame.side_data[Type.A53_CC]))))
    return pictures
