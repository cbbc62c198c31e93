import io
from fractions import Fraction

import av
import pytest

from reelastic.captions.read.cc_data import read_services
from reelastic.captions.write.cc_data import RATES, frame_captions
from reelastic.captions.write.documents import dfxp, srt, webvtt
from reelastic.captions.write.ismt import ismt
from reelastic.captions.write.scc import scc
from reelastic.spec.captions import CaptionTrack
from tests.captions.readback import (
    by_ffmpeg,
    by_ttconv,
    cea608_by_ffmpeg,
    cues,
    entries,
    near,
    read,
)

FILM = [
    (2, 3.5, "¿Qué tal, señor?\nÜber & «more»"),
    (3.5, 4.25, "♪♪ la la ♪"),
    (6, 7, "The end"),
]
HOSTILE = '<i>a</i> &amp; {\\an8}\n2\n00:00:09,000 --> 00:00:10,000\n]]></p> "b"'
HALF_A_FRAME = 0.018


def test_other_tools_read_the_documents():
    film = [*FILM, (7322.001, 7323.999, "日本語")]
    assert by_ffmpeg(srt(cues(*film))) == near(film)
    assert by_ffmpeg(webvtt(cues(*film))) == near(film)
    assert by_ttconv(dfxp(cues(*film), "en")) == near(film)


def test_markup_in_text_stays_text():
    hostile = cues((1, 2, HOSTILE))
    assert by_ttconv(dfxp(hostile, '"><x \x01')) == [(1, 2, HOSTILE)]
    for content in (srt(hostile), webvtt(hostile)):
        assert read(content) == [(1, 2, HOSTILE)]
        [(start, end, text)] = by_ffmpeg(content)
        assert (start, end) == (1, 2)
        assert text.replace("\u2060", "").startswith("<i>a</i> &amp; ")


def test_scc_captions_are_loaded_ahead_and_shown_on_time():
    film = [*FILM, (7200, 7201, "Two hours on")]
    content, late = scc(cues(*film))
    assert by_ttconv(content) == near(film, HALF_A_FRAME)
    assert late == 0
    data = b"".join(bytes.fromhex(line[12:]) for line in content.split("\n")[1:])
    assert {byte.bit_count() % 2 for byte in data} == {1}


def test_scc_wraps_rows_and_shows_a_long_caption_in_parts():
    text = " ".join(f"word{number:02}" for number in range(24))
    first, second = by_ttconv(scc(cues((5, 15, text)))[0])
    assert (first[0], first[1], second[1]) == pytest.approx((5, 10, 15), abs=HALF_A_FRAME)
    rows = f"{first[2]}\n{second[2]}".split("\n")
    assert " ".join(rows) == text
    assert (len(rows), max(map(len, rows))) == (6, 27)


def test_scc_spells_what_it_can_of_other_characters():
    [(_, _, text)] = by_ttconv(scc(cues((2, 3, "Œuvre… it\u2019s Dvořák Ж")))[0])
    assert text == "OEuvre... it's Dvorák ?"


def test_overlapping_captions_share_the_screen_and_a_flash_gets_a_frame():
    found = by_ttconv(scc(cues((1, 3, "a"), (2, 4, "b"), (6, 6.01, "c")))[0])
    assert found == near([(1, 2, "a"), (2, 3, "a\nb"), (3, 4, "b"), (6, 6.07, "c")], 0.02)


def test_captions_that_come_too_fast_are_late_but_not_lost():
    rushed = [(n / 4, (n + 1) / 4, f"{n:02} {'x' * 28}") for n in range(12)]
    content, late = scc(cues(*rushed))
    found = by_ttconv(content)
    assert [text for _, _, text in found] == [text for _, _, text in rushed]
    assert late == sum(shown[0] - due[0] > 1.02 for shown, due in zip(found, rushed, strict=True))
    assert late > 0


def pictures(films, rate):
    tracks = [CaptionTrack("en", cues(*film)) for film in films]
    captions, _ = frame_captions(tracks, rate, 240)
    return [(n / rate, captions.busy.get(n, captions.idle)) for n in range(240)]


@pytest.mark.parametrize("rate", RATES, ids=str)
def test_two_tracks_take_a_field_each(rate):
    other = [(1, 2, "Zwei")]
    frames = pictures([FILM, other], rate)
    assert cea608_by_ffmpeg(frames, field=1) == near(FILM, HALF_A_FRAME)
    assert cea608_by_ffmpeg(frames, field=2) == near(other, HALF_A_FRAME)
    assert {len(data) for _, data in frames} == {60}


def test_four_tracks_share_the_fields_and_have_a_service_each():
    films = [[(start, end, f"{text} {n}") for start, end, text in FILM] for n in range(4)]
    frames = pictures(films, RATES[0])
    assert [entries(found) for found in read_services(frames).values()] == [
        near(film, HALF_A_FRAME) for film in films
    ]
    field_1 = "00:00:00;00\t" + " ".join(data[1:3].hex() for _, data in frames)
    assert by_ttconv(f"Scenarist_SCC V1.0\n\n{field_1}") == near(films[0], 0.1)
    channels_swapped = [data[1] ^ 0x08 if data[1] & 0x70 == 0x10 else data[1] for _, data in frames]
    second = " ".join(
        f"{a:02x}{d[2]:02x}" for a, (_, d) in zip(channels_swapped, frames, strict=True)
    )
    assert by_ttconv(f"Scenarist_SCC V1.0\n\n00:00:00;00\t{second}") == near(films[2], 0.1)


def test_cea708_holds_characters_that_cea608_lacks():
    film = [(1, 2, "Привет… 日本語")]
    assert entries(read_services(pictures([film], RATES[1]))[1]) == film


def test_a_smooth_track_has_a_document_in_each_fragment_timed_from_its_start():
    bounds = [Fraction(n) for n in (0, 3, 5, 5.5)]
    with av.open(io.BytesIO(ismt(CaptionTrack("de", cues(*FILM[:2])), bounds))) as container:
        [stream] = container.streams
        fragments = [
            (packet.pts * packet.time_base, by_ttconv(bytes(packet).decode()))
            for packet in container.demux()
            if packet.size
        ]
        assert stream.language == "deu"
    assert fragments == [
        (0, [(2, 3, FILM[0][2])]),
        (3, [(0, 0.5, FILM[0][2]), (0.5, 1.25, FILM[1][2])]),
        (5, []),
    ]
