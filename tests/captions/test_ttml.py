import pytest

from reelastic.frontends.elastictranscoder.errors import error_number
from reelastic.spec.failures import JobError
from tests.captions.readback import near, parse, read, styled


def document(body, parameters=""):
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n'
        '<tt xmlns="http://www.w3.org/ns/ttml" xmlns:ttp="http://www.w3.org/ns/ttml#parameter" '
        f'xml:lang="en" {parameters}>\n<head><metadata><p>no caption</p></metadata></head>\n'
        f"<body>\n{body}\n</body></tt>"
    )


CLEAN = document('<div><p begin="1s" end="2s">\n a <span>&lt;b&gt;</span><br/> é </p></div>')
ITT = 'ttp:timeBase="smpte" ttp:frameRateMultiplier="999 1000" ttp:dropMode="dropNTSC"'
NTSC = 'ttp:frameRate="30" ttp:frameRateMultiplier="1000 1001"'


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff\r\n" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("ns/ttml", "2006/10/ttaf1"),
        CLEAN.replace("UTF-8", "UTF-16"),
        CLEAN.replace("<span", '<span tts:color="red"'),
        CLEAN.replace("<tt ", "<!DOCTYPE tt>\n<tt "),
        CLEAN.replace("<p", "<x:p").replace("</p", "</x:p").replace("xmlns=", "xmlns:x="),
        CLEAN.replace("&lt;b&gt;", "<![CDATA[<b>]]><metadata>unseen</metadata>"),
    ],
    ids=range(8),
)
def test_dialects_read_alike(text):
    assert read(text) == [(1, 2, "a <b>\né")]


@pytest.mark.parametrize(
    ("time", "parameters", "seconds"),
    [
        ("00:01:02.500", "", 62.5),
        ("0:1:2,5", "", 62.5),
        ("01:02.5", "", 62.5),
        ("62.5", "", 62.5),
        ("1500ms", "", 1.5),
        ("0.5m", "", 30),
        ("15000000t", 'ttp:tickRate="10000000"', 1.5),
        ("50t", 'ttp:frameRate="25"', 2),
        ("300f", NTSC, 10.01),
        ("00:00:01:05", 'ttp:frameRate="25"', 1.2),
        ("00:10:00:00", f'{NTSC} ttp:timeBase="smpte"', 600.6),
        ("00:10:00:00", f'{NTSC} ttp:timeBase="smpte" ttp:dropMode="dropNTSC"', 599.9994),
        ("00:10:00:00", f'{ITT} ttp:frameRate="30"', 599.9994),
        ("00:10:00:00", f'{ITT} ttp:frameRate="24"', 600.6),
    ],
)
def test_time_expressions(time, parameters, seconds):
    text = document(f'<div><p begin="{time}" dur="1s">a</p></div>', parameters)
    assert read(text) == near([(seconds, seconds + 1, "a")])


def test_paragraphs_with_the_same_times_are_lines_of_one_caption():
    rows = "".join(f'<p begin="1s" end="2s">{text}</p>' for text in "ab")
    assert read(document(f"<div>{rows}</div>")) == near([(1, 2, "a\nb")])


def test_times_nest_and_sequences_follow_on():
    body = (
        '<div begin="10s" end="13s"><p begin="1s" end="9s">a <span begin="1s">b</span></p></div>'
        '<div begin="20s" timeContainer="seq"><p dur="1s">c</p><p begin="1s" dur="2s">d</p></div>'
    )
    assert read(document(body)) == [(11, 12, "a"), (12, 13, "a b"), (20, 21, "c"), (22, 24, "d")]


def test_a_caption_without_an_end_gives_way_to_the_next():
    body = '<div><p begin="1s">a</p><p begin="3s" end="4s">b</p></div>'
    assert read(document(body)) == [(1, 3, "a"), (3, 4, "b")]


def test_a_thousand_milliseconds_are_a_second():
    assert read(document('<p begin="00:00:01.1000" end="00:00:03.000">a</p>')) == [(2, 3, "a")]


def between_two(paragraph):
    return document(
        f'<div><p begin="1s" end="2s">a</p>\n{paragraph}\n<p begin="5s" end="6s">c</p></div>'
    )


@pytest.mark.parametrize(
    ("paragraph", "problem"),
    [
        ('<p begin="soon">b</p>', "has a time that is invalid"),
        ('<p begin="3s" end="4s">b <span begin="x">b</span></p>', "has a time that is invalid"),
        ('<p begin="4s" end="3s">b</p>', "has a caption that ends before"),
        ('<p begin="3s" end="3s">b</p>', "has a caption that ends as it starts"),
        ('<div begin="3s" smpte:backgroundImage="#a"/>', "has a caption that is a picture"),
        ('<p begin="3s" end="4s"><span>b\n</p>', "has a caption that is not valid XML"),
        ('<p begin="3s" end="4s">b', "has a caption that is not valid XML"),
        ('<p begin=3s end="4s">b</p>', "has a caption that is not valid XML"),
    ],
)
def test_a_faulty_cue_costs_only_itself(paragraph, problem):
    assert read(between_two(paragraph)) == [(1, 2, "a"), (5, 6, "c")]
    assert f"Line 6 {problem}" in parse(between_two(paragraph)).warning


def test_a_file_that_is_cut_off_keeps_its_whole_cues():
    cues, warning, _ = parse(between_two("").partition("c</p>")[0])
    assert styled(cues) == ["a"]
    assert "Line 7 ends the file before" in warning


def test_a_cue_typed_as_html_is_read():
    cues, warning, _ = parse(between_two('<p begin="3s">R&D <3 &eacute;<br><i>a < b</i></p>'))
    assert (styled(cues), warning) == (["a", "R&D <3 é\n⟦a < b⟧", "c"], None)


HEAD = """
<styling>
  <style xml:id="aside" style="slanted loop"/><style xml:id="loop" style="aside"/>
  <style xml:id="slanted" tts:fontStyle="oblique"/><style xml:id="high" tts:origin="0% 5%"/>
</styling>
<layout>
  <region xml:id="up" tts:origin="10% 10%" tts:extent="80% 20%" tts:displayAlign="after"/>
  <region xml:id="down" tts:origin="10% 10%" tts:extent="80% 80%" tts:displayAlign="after"/>
  <region xml:id="nested"><style style="high"/><style tts:fontStyle="italic"/></region>
  <region xml:id="bare"/>
</layout>
"""
RUBY = '<span tts:ruby="container"> <span tts:ruby="base">山</span> '
RUBY += '<span tts:ruby="text">やま</span> </span>'


@pytest.mark.parametrize(
    ("attributes", "content", "shown"),
    [
        ('region="up"', 'a <span tts:fontStyle="italic">b</span>', "⤒a ⟦b⟧"),
        ('region="down" style="aside"', 'a <span tts:fontStyle="normal">b</span>', "⟦a⟧ b"),
        ('region="nested"', "a", "⤒⟦a⟧"),
        ('region="bare"', "a", "a"),
        ('region="down" tts:displayAlign="before"', "a", "⤒a"),
        ('tts:origin="2c 2c"', "a", "⤒a"),
        ('tts:origin="2c 13c"', "a", "a"),
        ('tts:origin="0px 200px"', "a", "⤒a"),
        ('tts:origin="0px 400px"', "a", "a"),
        ('tts:position="center top" tts:extent="80rw 20rh"', "a", "⤒a"),
        ("", f"{RUBY}に行く", "山に行く"),
        ("", 'a<span tts:display="none">b</span>', "a"),
        ('tts:display="none"', '<set begin="0s" tts:display="auto"/>a', "a"),
        ("", "<![CDATA[<i>a</i><br>b]]>", "⟦a⟧\nb"),
    ],
)
def test_styles_and_regions(attributes, content, shown):
    text = document(
        f'<div><p end="1s" {attributes}>{content}</p></div>', 'tts:extent="640px 480px"'
    )
    assert styled(parse(text.replace("</head>", f"{HEAD}</head>")).cues) == [shown]


def divs(*languages):
    division = '<div xml:lang="{0}"><p begin="1s" end="2s">in {0}</p></div>'
    return document("".join(map(division.format, languages)))


@pytest.mark.parametrize(
    ("languages", "wanted", "used"),
    [
        (["de", "en", "", "en-GB"], "eng", ["in en\nin"]),
        (["de", "en-GB"], "en", ["in en-GB"]),
        (["pt-PT", "pt-BR"], "pt-br", ["in pt-BR"]),
        (["de", ""], "en", ["in"]),
        (["de"], "en", ["in de"]),
    ],
)
def test_divs_are_chosen_by_language(languages, wanted, used):
    assert [text for _, _, text in read(divs(*languages), wanted)] == used


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (divs("de", "fr"), "none in this source's Language"),
        ("\n\n" + document("<div><p>a</p></dvi>"), "Line 7 is not valid XML"),
        (document('<div>\n<p begin="soon">a</p></div>'), "Line 6 has a time that is invalid"),
        (document('<div><p begin="2s" end="1s">a</p></div>'), "Line 5 has a caption that ends"),
        (document("", 'ttp:frameRate="0"'), "Line 2 has a frame rate"),
        (document('<div smpte:backgroundImage="#a"/>'), "Line 5 has a caption that is a picture"),
        (document("<div>" * 200), "Line 5 nests"),
        (document(f"<p>{'a' * 5001}</p>"), "Line 5 has a caption of more than 5000"),
        ("<html><p>a</p></html>", "Line 1 begins a document that is not TTML"),
    ],
    ids=range(9),
)
def test_an_unreadable_file_names_the_cause(text, cause):
    with pytest.raises(JobError, match=cause) as raised:
        read(text)
    assert error_number(raised.value.failure) == 4101


@pytest.mark.parametrize(
    "doctype", ['[<!ENTITY x "text">]', '[<!ENTITY x SYSTEM "{file}">]', 'SYSTEM "{file}"']
)
def test_no_entity_is_resolved(doctype, tmp_path):
    file = tmp_path / "entities.dtd"
    file.write_text('<!ENTITY x "text">')
    text = f"<!DOCTYPE tt {doctype.format(file=file.as_uri())}><tt><body><p>&x;</p></body></tt>"
    with pytest.raises(JobError, match="Line 1 uses an XML entity"):
        read(text)
