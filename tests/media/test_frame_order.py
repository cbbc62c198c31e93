"""Video whose times follow the order of decoding, as muxers stamp it that know no other."""

import av
import pytest

from tests.media.test_clocks import convert, facts_of
from tests.support.media import make_clip


def stamped_as_stored(path, params):
    options = {"g": "12", "x264-params": f"b-adapt=0:scenecut=0:{params}"}
    if path.suffix == ".mxf":  # FFmpeg writes no index of the order of H.264
        return make_clip(path, 2, size=(48, 32), audio="pcm_s16le", options=options)
    right = make_clip(path.with_name("right.nut"), 2, size=(48, 32), audio=None, options=options)
    assert not facts_of(right).video.stamped_as_stored
    with av.open(str(right)) as source, av.open(str(path), "w") as target:
        stream = target.add_stream_from_template(source.streams[0])
        packets = [packet for packet in source.demux() if packet.size]
        step = round(1 / (25 * source.streams[0].time_base))
        for number, packet in enumerate(packets):
            packet.stream, packet.pts, packet.dts = stream, number * step, number * step
            target.mux(packet)
    return path


@pytest.mark.parametrize(
    ("kind", "params"),
    [
        ("mxf", "bframes=3"),
        ("mxf", "bframes=1"),
        ("mp4", "bframes=3:open-gop=1"),
        ("mkv", "bframes=2"),
    ],
)
def test_each_frame_is_shown_once_and_on_time(chunking, tmp_path, kind, params):
    clip = stamped_as_stored(tmp_path / f"a.{kind}", params)
    assert facts_of(clip).video.stamped_as_stored
    result, said = convert(chunking, clip)
    assert result.numbers == list(range(50))
    assert "damaged" not in said
