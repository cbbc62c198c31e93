import io
import re
from fractions import Fraction
from xml.etree import ElementTree

import av
import pytest
from ttconv import model, style_properties
from ttconv.imsc import reader as imsc_reader
from ttconv.isd import ISD
from ttconv.scc import reader as scc_reader

from reelastic.captions.read.cea708 import read_services
from reelastic.captions.write.cea608 import scc
from reelastic.captions.write.cea708 import RATES, frame_captions
from reelastic.captions.write.documents import dfxp, srt, webvtt
from reelastic.captions.write.mp4 import ismt
from reelastic.spec.captions import CaptionTrack
from tests.captions.readback import (
    ass_by_ffmpeg,
    by_ffmpeg,
    by_ttconv,
    cea608_by_ffmpeg,
    cues,
    entries,
    near,
    parse,
    read,
    styled,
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


def test_ordinary_signs_are_written_as_they_are():
    assert "a < b, I <3 you -> R&D\n" in srt(cues((1, 2, "a < b, I <3 you -> R&D")))


STYLED = cues((2, 3, "⤒a ⟦b⟧ c"), (5, 6, "⟦d⟧\n⟦" + "e" * 30 + "⟧"))


def test_ffmpeg_sees_italics_and_top_placement():
    assert ass_by_ffmpeg(srt(STYLED))[0] == r"{\an8}a {\i1}b{\i0} c"
    assert ass_by_ffmpeg(webvtt(STYLED))[0].endswith(r"a {\i1}b{\i0} c")
    assert re.findall(r"--> \S+(.*)", webvtt(STYLED)) == [" line:0", ""]


@pytest.mark.parametrize("kind", ["dfxp", "scc"])
def test_ttconv_sees_italics_and_top_placement(kind):
    if kind == "scc":
        document = scc_reader.to_model(scc(STYLED)[0])
    else:
        document = imsc_reader.to_model(ElementTree.parse(io.StringIO(dfxp(STYLED, "en"))))
    styles, found = style_properties.StyleProperties, []
    for time in (2.5, 5.5):
        [region] = filter(len, ISD.from_model(document, Fraction(time)).iter_regions())
        italics = [
            part.get_text().strip()
            for part in region.dfs_iterator()
            if isinstance(part, model.Text)
            and part.parent().get_style(styles.FontStyle).name == "italic"
        ]
        high = region.get_style(styles.Origin).y.value < 50
        found.append((high and region.get_style(styles.DisplayAlign).name == "before", italics))
    assert found == [(True, ["b"]), (False, ["d", "e" * 30])]


def test_broadcast_captions_show_top_and_bottom_at_once():
    film = [(2, 3, "⟦low⟧er"), (2, 3, "⤒sign")]
    assert styled(parse(scc(cues(*film))[0]).cues) == ["⤒sign", "⟦lower⟧"]
    assert styled(read_services(pictures([film], RATES[1]))[1]) == ["⤒sign", "⟦low⟧er"]


def test_italics_follow_their_words_through_spelling_and_wrapping():
    text = "Œuvre… one two three four ⟦five six seven⟧ eight"
    found = styled(parse(scc(cues((3, 4, text)))[0]).cues)
    assert found == ["OEuvre... one two three four\n⟦five six seven⟧ eight"]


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
