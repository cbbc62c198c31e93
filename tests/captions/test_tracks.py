"""Sidecars against the input's timecode, and tracks that cannot be used."""

from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reelastic.captions.tracks import CutCaptions, output_tracks, sidecar_track
from reelastic.captions.write.documents import srt
from reelastic.spec.facts import MediaFacts, Rect, Size, VideoFacts
from reelastic.spec.job import CaptionFile
from reelastic.spec.locations import Location
from reelastic.spec.plan import Cut
from reelastic.spec.times import Timecode, parse_timecode
from tests.captions.readback import cues, parse

NTSC, FILM = Fraction(30000, 1001), Fraction(24000, 1001)
FILE = CaptionFile(Location("in", "a"), "en")


def lined_up(content, timecode, rate=NTSC, seconds=60, video_start=0):
    """When each caption starts in the output, and the warnings."""
    video = VideoFacts(
        index=0,
        codec="h264",
        coded=Size(16, 16),
        visible=Rect(0, 0, 16, 16),
        rate=rate,
        start=Fraction(video_start),
        end=Fraction(seconds),
        bit_rate=0,
    )
    start = parse_timecode(timecode, Fraction(rate))
    facts = MediaFacts(container="mov", size=0, video=video, timecode=start)
    cut = Cut(0, Fraction(0), Fraction(seconds), Fraction(0))
    clip = CutCaptions(cut, "sidecar-only", [sidecar_track(FILE, parse(content), facts)])
    [track], warnings = output_tracks([clip])
    return [cue.start for cue in track.cues], warnings


def at(*starts):
    return srt(cues(*((start, start + 1, "a") for start in starts)))


def scc(label):
    return f"Scenarist_SCC V1.0\n\n00:00:00{label[8]}00\t9420 6180\n\n{label}\t942f\n"


def ttml(time, parameters):
    return f'<tt {parameters}><body><p begin="{time}" dur="1s">a</p></body></tt>'


SMPTE = 'timeBase="smpte" frameRate="24" frameRateMultiplier="1000 1001"'


@pytest.mark.parametrize(
    ("content", "timecode", "rate", "expected"),
    [
        (at(3602), "01:00:00;00", NTSC, 2),
        (at(3602), "01:00:00:00", FILM, 2),
        (at(36_000), "09:59:30:05", 25, Fraction("29.8")),
        (scc("01:00:02;00"), "01:00:00;00", NTSC, 60 / NTSC),
        (scc("01:00:02:00"), "01:00:00:00", NTSC, 60 / NTSC),
        (scc("01:00:02:00"), "01:00:00;00", NTSC, 60 / NTSC),
        (scc("01:00:02;00"), "01:00:00:00", FILM, 60 / NTSC),
        (scc("01:00:00;00"), "00:59:30;00", NTSC, 900 / NTSC),
        (ttml("01:00:02:00", SMPTE), "01:00:00:00", FILM, 48 / FILM),
        (ttml("10:00:02.000", ""), "10:00:00:00", 25, 2),
    ],
    ids=range(10),
)
def test_each_format_meets_the_timecode_in_its_own_count(content, timecode, rate, expected):
    assert lined_up(content, timecode, rate) == ([expected], [])


@pytest.mark.parametrize(
    ("starts", "seconds", "expected"),
    [
        ([30, 3000, 4000, 7000], 7200, [30, 3000, 4000, 7000]),
        ([3630, 7000, 10_000], 7200, [30, 3400, 6400]),
        ([0, 3605, 3610], 60, [5, 10]),
        ([5, 100, 200, 3605], 60, [5]),
        ([3000, 3100, 3605], 60, [5]),
    ],
    ids=["from zero", "by timecode", "title card", "excerpt from zero", "excerpt by timecode"],
)
def test_a_file_that_plainly_counts_from_zero_stays(starts, seconds, expected):
    assert lined_up(at(*starts), "01:00:00;00", seconds=seconds) == (expected, [])


def test_a_caption_that_is_never_erased_does_not_count_as_reaching_the_timecode():
    assert lined_up(scc("00:00:02;00"), "01:00:00;00") == ([60 / NTSC], [])


def test_a_file_that_fits_either_way_follows_the_timecode_and_says_so():
    starts, [warning] = lined_up(at(12, 20), "00:00:10:00", 25)
    assert starts == [2, 10]
    assert "starts at 00:00:10:00; if they count from zero" in warning


def test_the_timecode_is_that_of_the_first_picture():
    assert lined_up(at(3602), "01:00:00;00", video_start=1) == ([3], [])


@settings(derandomize=True, database=None, deadline=None, max_examples=50)
@given(st.integers(2000, 2_000_000), st.integers(0, 1700), st.booleans())
def test_a_caption_shows_on_the_frame_that_its_timecode_names(first, frame, drop_frame):
    start, label = (str(Timecode(n, NTSC, drop_frame)) for n in (first, first + frame))
    assert lined_up(scc(label), start) == ([frame / NTSC], [])


def test_subtitles_that_are_not_text_are_warned_of_unless_their_language_is_there():
    sidecar = sidecar_track(FILE, parse(at(1)), MediaFacts(container="mov", size=0))
    cut = Cut(0, Fraction(0), Fraction(5), Fraction(0))
    clip = CutCaptions(
        cut, "prefer-sidecar", [sidecar], unsupported=[("eng", "pgssub"), ("fre", "dvdsub")]
    )
    [warning] = output_tracks([clip])[1]
    assert warning.endswith("left out, such as 'fre' (dvdsub).")


@pytest.mark.parametrize(
    ("inputs", "starts"),
    [
        (["eng", "EN", "en-US"], {"eng": [1, 6, 11]}),
        (["pt-BR", "pt-PT", "por", "pt-br"], {"pt-BR": [1, 16], "pt-PT": [6], "por": [11]}),
        (["en en-GB", "eng"], {"en": [1, 6], "en-GB": [1]}),
        (["und", "de"], {"und": [1], "de": [6]}),
    ],
)
def test_stitched_tracks_join_by_language_however_it_is_spelt(inputs, starts):
    def clip(number, languages):
        files = (CaptionFile(FILE.location, each) for each in languages.split())
        facts = MediaFacts(container="mov", size=0)
        cut = Cut(number, Fraction(0), Fraction(5), Fraction(5 * number))
        sidecars = [sidecar_track(file, parse(at(1)), facts) for file in files]
        return CutCaptions(cut, "sidecar-only", sidecars)

    tracks, warnings = output_tracks([clip(*each) for each in enumerate(inputs)])
    assert {track.language: [cue.start for cue in track.cues] for track in tracks} == starts
    assert warnings == []
