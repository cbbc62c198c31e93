"""CEA-608 and CEA-708, from bytes written out by the standards."""

import re
from fractions import Fraction

import pytest

from reelastic.captions.read.cea708 import read_cc_data
from tests.captions.readback import entries, near, parse, read, styled

FRAME = 1001 / 30000


def words(text):
    return text.encode().ljust(len(text) + len(text) % 2, b"\0").hex(" ", 2)


def scc(*lines):
    return "Scenarist_SCC V1.0\n\n" + "".join(f"00:00:{s:02};00\t{data}\n\n" for s, data in lines)


POP_ON = scc(
    (1, f"9420 9420 94ae 94d0 {words('Hi')} 91ae {words('you')} 9470 9137 9137 {words('U')} 92a4"),
    (2, "942f 942f"),
    (4, "942c 942c"),
)


@pytest.mark.parametrize(
    "text",
    [
        POP_ON,
        POP_ON.upper().replace("\t", "  ").replace("\n", " \r\n"),
        POP_ON.replace(";", "."),
        POP_ON.removeprefix("Scenarist_SCC V1.0"),
        POP_ON.replace(" 9", " 1").replace("\t9", "\t1"),
        POP_ON.replace(" 94", " 1c")
        .replace("\t94", "\t1c")
        .replace(" 91", " 19")
        .replace(" 92", " 1a"),
    ],
    ids=["clean", "retyped", "full stops", "no header", "no parity", "second channel"],
)
def test_pop_on(text):
    assert read(text) == near([(2.002, 4.004, "Hi you\n♪Ü")])


def test_timecodes_that_drop_no_frames_run_slow():
    text = f"00:10:00:00\t9420 {words('a')} 942f\n00:10:02:00\t942c"
    assert read(text) == near([(600.6 + 2 * FRAME, 602.602, "a")])


def test_roll_up_keeps_as_many_rows_as_it_is_told():
    rows = [(second, f"9425 94ad 9470 {words(text)}") for second, text in enumerate("abc", 1)]
    found = read(scc(*rows, (4, "942c")))
    assert found == near([(1, 2, "a"), (2, 3, "a\nb"), (3, 4, "b\nc")], within=2 * FRAME)


def test_painted_words_after_a_pause_do_not_come_early():
    text = scc(
        (1, f"9429 9470 {words('one twx')} 94a1 {words('o')}"),
        (5, words(" three")),
        (6, f"94f2 94a4 {words('more')}"),
        (7, "942c"),
    )
    expected = [(1, 5, "one two"), (5, 6, "one two three"), (6, 7, "one more")]
    assert read(text) == near(expected, within=2 * FRAME)


def test_text_services_and_programme_data_are_not_captions():
    others = f"0103 {words('title')} 8f9d 942a {words('text')} 9420"
    text = scc((1, f"9420 {words('ab')} {others} {words('cd')}"), (2, "942f"), (3, "942c"))
    assert read(text) == near([(2.002, 3.003, "abcd")])


@pytest.mark.parametrize(
    ("right", "wrong", "cause"),
    [
        (words("bb"), "62zz", "hexadecimal"),
        (words("bb"), "62", "hexadecimal"),
        (":03;00", ":03;77", "timecode"),
    ],
)
@pytest.mark.parametrize("shown_by", [" 942f", "\n00:00:03;20\t942f"])
def test_a_faulty_scc_line_costs_only_its_caption(right, wrong, cause, shown_by):
    text = scc(
        (1, f"9420 9470 {words('aa')} 942f"),
        (2, "942c"),
        (3, f"9420 94ae 9470 {words('bb')} {words('xx')}{shown_by}"),
        (5, f"9420 94ae 9470 {words('cc')} 942f"),
        (6, "942c"),
    ).replace(right, wrong)
    assert read(text) == near([(1.1, 2, "aa"), (5.13, 6, "cc")], within=FRAME)
    assert re.search(f"Line 7 .*{cause}", parse(text).warning)


def test_cea608_italics_and_rows():
    top = f"91ce {words('a')} 9120 {words('b')} 91e0 {words('c')}"  # rows 1 and 2
    bottom = f"9470 {words('d')} 91ae {words('e')}"
    text = scc((1, f"9420 {top} {bottom} 942f"), (3, "942c"))
    assert styled(parse(text).cues) == ["⤒⟦a⟧ b\nc", "d ⟦e⟧"]


def cea708(*blocks, service=1, view=entries):
    pictures = []
    for second, block in blocks:
        header = [service << 5 | len(block)] if service < 7 else [0xE0 | len(block), service]
        body = bytes(header) + block
        packet = bytes([len(body) // 2 + 1]) + body + b"\0"
        pairs = [packet[at : at + 2] for at in range(0, len(packet) - 1, 2)]
        pictures.append((Fraction(second), b"\xff" + b"\xfe".join(pairs)))
    return view(read_cc_data(pictures))


HIDDEN_WINDOW = bytes.fromhex("98 18 40 00 01 1f 09")
VISIBLE_WINDOW = bytes.fromhex("99 38 40 00 01 1f 21")


@pytest.mark.parametrize("service", [1, 2, 9])
def test_cea708_pop_on(service):
    styles = bytes.fromhex("90 05 00  91 2a 00 00  97 00 00 0c 00  10 08 41  10 90 02 41 41")
    found = cea708(
        (1, HIDDEN_WINDOW + styles),
        (1, b"caf\xe9\x10\x25\x92\x01"),  # the command ends in the next block
        (1, b"\x04\x7f \x18\x04\x16"),
        (2, b"\x8b\x01"),
        (3, b"\x8a\x01"),
        (4, b"\x89\x01"),
        (5, b"\x88\x01"),
        service=service,
    )
    assert found == [(2, 3, "café…\n♪ Ж"), (4, 5, "café…\n♪ Ж")]


def test_cea708_roll_up():
    found = cea708((1, VISIBLE_WINDOW + b"ax\x08"), (2, b"\rb"), (3, b"\rc"), (4, b"\x8c\xff"))
    assert found == [(1, 2, "a"), (2, 3, "a\nb"), (3, 4, "b\nc")]


@pytest.mark.parametrize(
    ("anchor", "pen_row", "top"),
    [("00 00 01", 0, True), ("8a 32 01", 0, True), ("4a 00 71", 0, False), ("00 00 0e", 13, False)],
)
def test_cea708_italics_and_windows(anchor, pen_row, top):
    window = bytes.fromhex(f"98 38 {anchor} 1f 09 92 {pen_row:02x} 00")
    found = cea708((1, window + b"a \x90\x05\x80b\x90\x05\x00c"), (2, b"\x8c\xff"), view=styled)
    assert found == ["⤒" * top + "a ⟦b⟧c"]
