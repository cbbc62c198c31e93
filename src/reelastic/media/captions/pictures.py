"""Collects the CEA-608 and CEA-708 data that a video's pictures carry."""

import re
from fractions import Fraction

from av.sidedata.sidedata import Type

from reelastic.media.captions.a53 import MARKERS, find_cc_data, without_padding
from reelastic.media.demux import Damage, Packet, decode, track_packets
from reelastic.media.opening import open_media
from reelastic.model.facts import MediaFacts
from reelastic.model.sources import Source

Pictures = list[tuple[Fraction, bytes]]

# MPEG-2 user data in the forms of DVD, SCTE 20 and Dish, which FFmpeg's decoder converts to A/53.
_OTHER_FORMS = re.compile(rb"\x00\x00\x01\xb2(?:CC\x01\xf8|\x03[\x01\x81]|\x05\x02)")


class PacketScanner:
    """Takes caption data from packets, which is many times faster than decoding them."""

    def __init__(self, codec: str) -> None:
        self._codec = codec
        self._marker = MARKERS[codec]
        self.pictures: Pictures = []
        self.needs_decoding = False

    def scan(self, packet: Packet, time: Fraction | None) -> None:
        data = bytes(packet)
        if triplets := without_padding(find_cc_data(data, self._marker)):
            if time is None:
                self.needs_decoding = True
            else:
                self.pictures.append((time, triplets))
        elif self._codec == "mpeg2video" and _OTHER_FORMS.search(data):
            self.needs_decoding = True


def decode_pictures(source: Source, facts: MediaFacts, until: Fraction) -> Pictures:
    """For the rare files whose packets lack times or hold an older form of captions."""
    assert facts.video
    pictures: Pictures = []
    with open_media(source, facts.container) as container:
        stream = container.streams[facts.video.index]
        time = facts.video.start - 1 / facts.video.rate
        for frame in decode(stream, track_packets(container, facts, stream.index), Damage()):
            time += 1 / facts.video.rate
            if frame.pts is not None:
                time = frame.pts * stream.time_base - facts.origin
            if time > until:
                break
            if Type.A53_CC in frame.side_data:
                pictures.append((time, without_padding(bytes(frame.side_data[Type.A53_CC]))))
    return pictures
