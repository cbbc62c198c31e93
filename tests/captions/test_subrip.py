import pytest

from reelastic.frontends.elastictranscoder.errors import error_number
from reelastic.spec.failures import JobError
from tests.captions.readback import read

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


@pytest.mark.parametrize("text", ["a < b > c", "R&D &copy", "<door slams>", "x --> y", "{sighs}"])
def test_srt_text_that_only_looks_like_markup_is_kept(text):
    assert read(f"1\n00:00:01,000 --> 00:00:02,000\n{text}\n") == [(1, 2, text)]


def test_webvtt_notes_styles_identifiers_and_tags_are_not_text():
    text = (
        "WEBVTT - a title\nKind: captions\n\nSTYLE\n::cue { color: red }\n\n"
        "intro\n00:01.000 --> 00:02.000 line:0\n \n<v Ann>a <00:01.500><c.x>&lt;b&gt;</c>\n\n"
        "NOTE a remark\nof two lines\n\n"
        "last one\n00:03.000 --> 00:04.000\nNOTE this\n"
    )
    assert read(text) == [(1, 2, "a <b>"), (3, 4, "NOTE this")]


def test_webvtt_may_have_no_cues():
    assert read("WEBVTT\n") == []


@pytest.mark.parametrize(
    ("content", "code", "cause"),
    [
        (SRT.replace("00:00:03,000", "00:00:0x,000"), 4101, "Line 7 should give times"),
        (SRT.replace("00:00:03,000", "00:00:73,000"), 4101, "Line 7 should give times"),
        (UNNUMBERED.replace("3,000 --> ", "3,000 to "), 4101, "Line 5 should give times"),
        (SRT.replace("00:00:03,000 --> 00:00:04,000\n", ""), 4101, "Line 7 should give times"),
        (SRT.replace("00:00:01,000 --> 00:00:02,500", "soon"), 4101, "Line 2 should give times"),
        (SRT.replace("00:00:04", "00:00:02"), 4101, "Line 7 has a caption that ends before"),
        ("Dear diary,\n", 4101, "Line 1 does not begin SRT"),
        (" \n", 4101, "The file is empty"),
        (SRT.replace("world", "x" * 5000), 4101, "on screen at 1.000 seconds"),
        ("00:01.000 --> 00:02.000\nword\n\n" * 1001, 4101, "More than 5000 characters"),
        (SRT.encode("cp1252"), 4102, "Line 3 is in another encoding"),
        (SRT.encode("utf-16"), 4102, "UTF-8"),
        (SRT.replace("é", "e").encode("utf-16-le"), 4102, "UTF-8"),
    ],
    ids=range(13),
)
def test_an_unreadable_file_names_the_cause(content, code, cause):
    with pytest.raises(JobError, match=f"bucket=in, key=captions.*{cause}") as raised:
        read(content)
    assert error_number(raised.value.failure) == code
