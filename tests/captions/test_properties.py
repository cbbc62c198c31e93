import re
from fractions import Fraction

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from reelastic.captions.codes import EXTENDED, SPECIAL, STANDARD
from reelastic.captions.read.cea708 import read_cc_data, read_services
from reelastic.captions.read.files import read_captions
from reelastic.captions.text import make_cue, plain
from reelastic.captions.timeline import flatten, segment
from reelastic.captions.write.cea608 import scc
from reelastic.captions.write.cea708 import frame_captions
from reelastic.captions.write.documents import dfxp, srt, webvtt
from reelastic.frontends.elastictranscoder.errors import error_number
from reelastic.spec.captions import CaptionTrack
from reelastic.spec.failures import JobError
from tests.captions.readback import cues, entries, near, parse, read, styled

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=100,
    suppress_health_check=list(HealthCheck),
)

MARKUP = ["<i>", "</", ">", "&amp;", "&", "{\\b}", "-->", "\n", " ", "1", "2", "NOTE", "00:01.000"]
MARKUP += ["<", "< b ", "{", "}", "\\", "N", "h", "y:i", "<!--", "C:", "<rt>", "{\\p1}"]
texts = st.lists(st.sampled_from(MARKUP) | st.characters(), max_size=10).map("".join).map(plain)
BROADCAST = sorted({*STANDARD.values(), *SPECIAL.values(), *EXTENDED.values()})
rows = st.text(BROADCAST, min_size=1, max_size=32).map(plain).filter(bool)


@st.composite
def films(draw, text, gaps, split=r"(?s)."):
    """Cues in order, each of which starts a gap after the one before. Italics go by `split`."""
    film, start = [], 0
    for words in draw(st.lists(text, min_size=1, max_size=5)):
        start += draw(gaps)
        end = start + draw(st.integers(100, 5000))
        slant = draw(st.integers(0, 2**16))
        parts = re.findall(split, words)
        spans = [(part, bool(slant >> number & 1)) for number, part in enumerate(parts)]
        film.append(
            make_cue(Fraction(start, 1000), Fraction(end, 1000), spans, draw(st.booleans()))
        )
    return film


overlapping = films(texts.filter(bool), st.integers(0, 3000))
unhurried = films(rows, st.integers(9000, 12000), split="[^ ]+| ")


@seeded
@given(overlapping)
def test_any_text_survives_each_document_format(film):
    for content in (srt(film), webvtt(film), dfxp(film, "en")):
        assert parse(content) == (tuple(film), None, None)


@seeded
@given(unhurried)
def test_any_broadcast_text_survives_scc(film):
    assert read(scc(film)[0]) == near(entries(film), within=0.017)
    assert styled(parse(scc(film)[0]).cues) == styled(film)


@settings(seeded, max_examples=25)
@given(st.lists(unhurried, min_size=1, max_size=4))
def test_any_broadcast_text_survives_embedding(tracks):
    rate = Fraction(30)
    captions, late = frame_captions([CaptionTrack("en", tuple(t)) for t in tracks], rate, 3000)
    pictures = [(frame / rate, data) for frame, data in captions.busy.items()]
    assert late == 0
    assert styled(read_cc_data(pictures)) == styled(tracks[0])
    assert list(map(styled, read_services(pictures).values())) == list(map(styled, tracks))
    assert entries(read_cc_data(pictures)) == near(entries(tracks[0]), within=0.12)
    assert [entries(found) for found in read_services(pictures).values()] == [
        near(entries(film), within=0.017) for film in tracks
    ]


def shown_at(time, film):
    return [cue.text for cue in film if cue.start <= time < cue.end]


@seeded
@given(overlapping, st.integers(0, 19_999).map(lambda millis: Fraction(millis, 1000)))
def test_flattening_and_segmenting_keep_what_is_shown(film, time):
    top_first = sorted(film, key=lambda cue: not cue.top)
    assert "\n".join(shown_at(time, top_first)) == "".join(shown_at(time, flatten(film)))
    segments = list(segment(film, [Fraction(n) for n in range(0, 21, 2)]))
    assert shown_at(time, segments[time // 2]) == shown_at(time, film)


@seeded
@given(overlapping, st.data(), st.sampled_from(["x", "-", "1:2:"]))
def test_a_spoilt_time_costs_one_cue_and_names_its_line(film, data, junk):
    film = [*film, *cues((30, 31, "last"))]
    lost = data.draw(st.integers(0, len(film) - 1))
    for content in (srt(film), webvtt(film), dfxp(film, "en")):
        at = list(re.finditer(r'(?<=\d --> )\d|(?<= end=")', content))[lost].start()
        found, warning, _ = parse(content[:at] + junk + content[at:])
        assert list(found) == film[:lost] + film[lost + 1 :]
        assert re.findall(r"Line (\d+)", warning) == [str(content.count("\n", 0, at) + 1)]


SAMPLE = cues((2, 3, "⤒é <b>\n⟦row⟧"), (3, 4.5, "♪ 12"))
SAMPLES = [srt(SAMPLE), webvtt(SAMPLE), dfxp(SAMPLE, "en"), scc(SAMPLE)[0]]
SPLINTERS = [*MARKUP, "", ":", "-", "9" * 5000, "²", "٣", '"', "<p>", "94ad", "1e9999999", "\0"]
edits = st.tuples(st.integers(0, 600), st.integers(0, 8), st.sampled_from(SPLINTERS))


@settings(seeded, max_examples=600)
@given(st.sampled_from(SAMPLES), st.lists(edits, min_size=1, max_size=3))
def test_a_mutated_file_gives_sound_cues_or_its_error(text, changes):
    for at, length, splinter in changes:
        at %= len(text)
        text = text[:at] + splinter + text[at + length :]
    try:
        found = read_captions(text.encode(), "en", "in", "captions").cues
    except JobError as error:
        assert error_number(error.failure) in (4101, 4102)
    else:
        assert all(0 <= cue.start < cue.end and cue.text == plain(cue.text) for cue in found)


@seeded
@given(st.lists(st.tuples(st.integers(0, 10**4), st.integers(0, 255)), max_size=60))
def test_damaged_caption_data_gives_sound_cues(changes):
    captions, _ = frame_captions([CaptionTrack("en", SAMPLE)], Fraction(30), 150)
    data = bytearray(b"".join(captions.busy.values()))
    for at, byte in changes:
        data[at % len(data)] = byte
    pictures = [(Fraction(at, 600), bytes(data[at : at + 60])) for at in range(0, len(data), 60)]
    for found in (read_cc_data(pictures), *read_services(pictures).values()):
        assert all(0 <= cue.start < cue.end and cue.text == plain(cue.text) for cue in found)
