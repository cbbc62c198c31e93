import re

import pytest

from reelastic.captions.write.documents import srt
from reelastic.frontends.elastictranscoder.errors import error_number
from reelastic.spec.failures import JobError
from tests.captions.readback import cues, parse, read, styled

SRT = """\
1
00:00:01,000 --> 00:00:02,500
Héllo
world

2
00:00:03,000 --> 00:00:04,000
1984

3
01:00:05,000 --> 01:00:06,040
Room
101
"""
CUES = [(1, 2.5, "Héllo\nworld"), (3, 4, "1984"), (3605, 3606.04, "Room\n101")]
UNNUMBERED = SRT[2:].replace("\n2\n", "\n").replace("\n3\n", "\n")
WEBVTT = "WEBVTT\n\n" + UNNUMBERED.replace(",", ".")

AS_SAVED = {
    "clean": lambda text: text,
    "byte order mark": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CRLF twice": lambda text: text.replace("\n", "\r\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "blank lines around": lambda text: f"\n \n{text}\n\n\n",
    "double spaced": lambda text: text.replace("world", "\nworld").replace("\n\n", "\n\n\n"),
    "no blank lines": lambda text: text.replace("\n\n", "\n"),
    "no last newline": str.rstrip,
    "trailing spaces": lambda text: text.replace("\n", " \t\n"),
    "full stops": lambda text: text.replace(",", "."),
    "commas": lambda text: text.replace(".", ","),
    "short times": lambda text: text.replace("00:00:0", "0:").replace("500", "5"),
    "tight arrow": lambda text: text.replace(" --> ", "-->"),
    "autocorrected arrow": lambda text: text.replace("-->", "\u2014>"),
    "position": lambda text: text.replace("500\n", "500 X1:40 align:start\n"),
    "tags": lambda text: text.replace("Héllo", '<I><font color="red">Héllo</font>'),
    "br": lambda text: text.replace("Héllo\n", "Héllo<br/>"),
    "decomposed accent": lambda text: text.replace("é", "e\u0301"),
    "entity": lambda text: text.replace("é", "&eacute;"),
    "terminal colours": lambda text: text.replace("world", "\x1b[32mworld\x1b[0m"),
    "direction marks": lambda text: re.sub(r"(?m)^(?=\d)", "\u200f", text),
    "Ctrl-Z": lambda text: text + "\x1a",
}


@pytest.mark.parametrize("change", AS_SAVED)
@pytest.mark.parametrize("text", [SRT, UNNUMBERED, WEBVTT], ids=["srt", "unnumbered", "webvtt"])
def test_a_file_as_people_save_it_reads_as_a_clean_one(text, change):
    assert read(AS_SAVED[change](text)) == CUES


@pytest.mark.parametrize(
    "text",
    [
        SRT.replace("\n", "\n\n"),
        SRT.replace("\n2\n", "\n70\n").replace("\n3\n", "\n\ufeff1\n"),
        SRT.replace("Héllo", "{\\an8}{b}Héllo{/b}"),
        f"My film\n\n{SRT}\n4\n",
        SRT[SRT.index("2\n") :] + "\n" + SRT[: SRT.index("2\n")],
        SRT + "\n4\n02:00:00,000 --> 02:00:01,000\n\n5\n02:00:01,000 --> 02:00:01,000\nunseen\n",
    ],
    ids=["all double spaced", "renumbered", "braces", "stray lines", "unsorted", "empty cues"],
)
def test_untidy_srt(text):
    assert read(text) == CUES


@pytest.mark.parametrize(
    "text",
    [
        SRT.replace("\n\n3\n", "\n1\n"),
        SRT.replace("\n2\n", "\n2.\n").replace("\n3\n", "\n#3\n"),
        WEBVTT + WEBVTT.replace("WEBVTT", "WEBVTT\nX-TIMESTAMP-MAP=MPEGTS:0,LOCAL:00:00:00.000"),
    ],
    ids=["joined", "typed numbers", "joined segments"],
)
def test_numbers_and_headers_are_never_shown(text):
    assert read(text) == CUES


def cue(text, webvtt=False, settings="", header=""):
    start = f"WEBVTT\n\n{header}\n\n" if webvtt else "1\n"
    return styled(parse(f"{start}00:00:01.000 --> 00:00:02.000 {settings}\n{text}\n").cues)


@pytest.mark.parametrize("webvtt", [False, True])
@pytest.mark.parametrize(
    "text",
    [
        *("a < b", "a < b > c", "a<b and c>d", "I <3 you >_<", "<door slams>", "<ann@example.com>"),
        *("R&D &copy", "x --> y", "{sighs}", "{a: 1}", r"C:\new\home", r'print("hi\n")', "<<<"),
    ],
)
def test_text_that_only_looks_like_markup_is_kept(text, webvtt):
    assert cue(text, webvtt) == [text]


@pytest.mark.parametrize("webvtt", [False, True])
@pytest.mark.parametrize(
    ("text", "shown"),
    [
        (r"one\Ntwo\nthree", "one\ntwo\nthree"),
        (r"\h\hthree\hfour", "three four"),
        (r"A:\NHello", "A:\nHello"),
        (r"{\p1}m 0 0 l 9 9{\p0}a{\pbo2\clip(m 0 0 l 1 1)\iclip(1,2,3,4)}b", "ab"),
        ("<c.english><c.bg_transparent>a</c.bg_transparent></c.english>", "a"),
        (r"<b>a<\b>b", "ab"),
        ("<ruby>山<rt>やま</rt></ruby>に行く", "山に行く"),
        ("<ruby>漢<rp>(</rp><rt>かん</rt><rp>)</rp>字<rt>じ</ruby>だ", "漢字だ"),
        ("<color=#fff>a<blink>b</blink><!-- c --></ font>{c:$0000ff}", "ab"),
        ("{=1=2}a", "a"),
        ("<p>a</p><p>b</p>", "a\nb"),
        ("a <I>b\nc</i>, d", "a ⟦b⟧\n⟦c⟧, d"),
        ("< i >a < b< /i > <em>c</em>", "⟦a < b c⟧"),
        ("<i>unclosed <b>a</b>", "⟦unclosed a⟧"),
        ('<span style="font-style: italic">a</span> b', "⟦a⟧ b"),
        (r"{\i1}a{\i0} b {i}c{/i} d {y:i}e", "⟦a⟧ b ⟦c⟧ d ⟦e⟧"),
        (r"{\an8\i1}a{\r} b", "⤒⟦a⟧ b"),
        (r"{\a6}a", "⤒a"),
        (r"{\an2\pos(192,40)}a", "⤒a"),
        (r"{\an5}{\an8}a", "a"),
    ],
)
def test_markup_leaves_only_italics_and_top_placement(text, shown, webvtt):
    assert cue(text, webvtt) == [shown]


@pytest.mark.parametrize(
    ("settings", "top"),
    [
        *(
            (settings, True)
            for settings in ("line:0", "size:9% line:10%,end", "line:-16", "region:up")
        ),
        *((settings, False) for settings in ("line:-1", "line:85%", "line:14", "region:down")),
        ("vertical:rl line:0", False),
    ],
)
def test_webvtt_settings_and_styles(settings, top):
    header = (
        "STYLE\n::cue(.aside) { font-style: italic }\n::cue(.red) { color: red }\n\n"
        "REGION\nid:up\nviewportanchor:10%,20%\n\nREGION\nid:down viewportanchor:10%,90%"
    )
    assert cue("<c.red>a</c> <c.x.aside>b</c>", True, settings, header) == ["⤒" * top + "a ⟦b⟧"]


@pytest.mark.parametrize(
    ("timing", "times"),
    [
        ("00:00:01,1000 --> 00:00:03,000", (2, 3)),
        ("00:00:00,1000 --> 00:00:59,1000", (1, 60)),
        ("00:00:01.1000 --> 00:00:02.2500", (1.1, 2.25)),
        ("00:00:60,000 --> 00:60:00,000", (60, 3600)),
        ("75:00.000 --> 75:01.000", (4500, 4501)),
        ("7 00:00:01,000 --> 00:00:02,000", (1, 2)),
    ],
)
def test_fields_that_overflow_are_carried(timing, times):
    assert read(f"{timing}\na") == [(*times, "a")]


@pytest.mark.parametrize("text", [SRT, UNNUMBERED, WEBVTT], ids=["srt", "unnumbered", "webvtt"])
@pytest.mark.parametrize(
    ("right", "wrong", "problem"),
    [
        ("00:00:03", "00:00:0x", "should give times"),
        ("00:00:03", "00:00:73", "should give times"),
        (" --> 00:00:04", " to 00:00:04", "should give times"),
        ("00:00:03", "at 00:00:03", "should give times"),
        ("00:00:04", "00:00:02", "has a caption that ends before it starts"),
        ("00:00:04", "00:00:03", "has a caption that ends as it starts"),
        ("1984", "x" * 5001, "has a caption of more than 5000"),
    ],
    ids=range(7),
)
def test_a_faulty_cue_costs_only_itself(text, right, wrong, problem):
    line = text[: text.index("00:00:03")].count("\n") + 1
    assert read(text.replace(right, wrong)) == CUES[::2]
    assert (
        f"'captions' were left out. Line {line} {problem}"
        in parse(text.replace(right, wrong)).warning
    )


@pytest.mark.parametrize("number", ["2", "70"])
def test_a_cue_without_times_does_not_join_the_one_before(number):
    text = SRT.replace("2\n00:00:03,000 --> 00:00:04,000\n", f"{number}\n")
    assert read(text) == CUES[::2]
    assert "Line 7 should give times" in parse(text).warning


def test_many_faults_give_one_short_warning():
    cues, warning, _ = parse("00:01.000 --> 00:02.000\nword\n\n" * 2000)
    assert len(cues) == 1000
    assert "Line 3001 would put more than 5000 characters on screen" in warning
    assert warning.endswith("There are 995 more.") and len(warning) < 500


def test_webvtt_notes_styles_identifiers_and_tags_are_not_text():
    text = (
        "WEBVTT - a title\nKind: captions\n\nSTYLE\n::cue { color: red }\n\n"
        "intro\n00:01.000 --> 00:02.000 line:0\n \n<v Ann>a <00:01.500><c.x>&lt;b&gt;</c>\n\n"
        "NOTE a remark\nof two lines\n\n"
        "last one\n00:03.000 --> 00:04.000\nNOTE this\n"
    )
    assert read(text) == [(1, 2, "a <b>"), (3, 4, "NOTE this")]


def test_a_drawing_that_lost_its_override_is_not_text():
    drawing = '<font size="20">m 0 0 l 100.5 0 b 9 -9 0 9 1 1</font>'
    assert read(SRT.replace("1984", drawing)) == [CUES[0], CUES[2]]


def test_rows_that_are_cues_of_their_own_keep_their_order():
    rows = (f"00:01.000 --> 00:02.000 line:{line}%\n{line}\n\n" for line in ("85.5", "79.5", "9.5"))
    assert read("WEBVTT\n\n" + "".join(rows)) == [(1, 2, "79.5\n85.5"), (1, 2, "9.5")]


def test_webvtt_may_have_no_cues():
    assert read("WEBVTT\n") == []


@pytest.mark.parametrize(
    ("content", "code", "cause"),
    [
        ("1\n00:00:0x,000 --> 00:00:02,000\na", 4101, "Line 2 should give times"),
        ("WEBVTT\n\n00:02.000 --> 00:01.000\na", 4101, "Line 3 has a caption that ends before"),
        ("Dear diary,\n", 4101, "Line 1 does not begin SRT"),
        (" \n", 4101, "The file is empty"),
        (SRT.encode("cp1252"), 4102, "Line 3 is in another encoding"),
        (SRT.encode("utf-16"), 4102, "UTF-8"),
        (SRT.replace("é", "e").encode("utf-16-le"), 4102, "UTF-8"),
    ],
    ids=range(7),
)
def test_an_unreadable_file_names_the_cause(content, code, cause):
    with pytest.raises(JobError, match=f"bucket=in, key=captions.*{cause}") as raised:
        read(content)
    assert error_number(raised.value.failure) == code


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("On your right...|...guess what", 2),
        ("右にあるのは…|…すごい", 2),
        ("Where are you|going to|so late?", 3),
        ("yes|no", 1),
        ("Home | About us", 1),
        ("if a||b is true", 1),
        ("set x=a|b here", 1),
        ("a b|c|d|e", 1),
        ("one two|three\nfour", 2),
    ],
)
def test_microdvds_bar_breaks_a_line_and_other_bars_are_text(text, lines):
    [(_, _, found)] = read(f"1\n00:00:01,000 --> 00:00:02,000\n{text}\n")
    assert found.replace("\n", "|") == text.replace("\n", "|")
    assert len(found.splitlines()) == lines
    assert read(srt(cues((1, 2, text)))) == [(1, 2, text)]
