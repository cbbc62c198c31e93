"""Captions drawn on the picture, measured in decoded frames of a grey clip."""

import io
import shutil
import string
from fractions import Fraction

import av
import numpy as np
import pytest
from fontTools.ttLib import TTFont

from reelastic.captions.write.documents import dfxp
from reelastic.engine.publish import NoReservations
from reelastic.frontends.mediaconvert.errors import error_number
from tests.captions.fonts import block_font
from tests.captions.readback import cues
from tests.captions.settings import captioned, described, from_file
from tests.support.media import add_video, decode, encode_pictures
from tests.support.mediaconvert import Converter, file_group, h264, job_settings, output

WIDTH, HEIGHT, RATE, GREY = 320, 180, 25, 128
LATIN = string.ascii_letters + string.digits + string.punctuation
PLAIN = {"fontFileRegular": "s3://in/it's: a,[font].ttf", "fontSize": 10, "outlineSize": 0}
NO_FONT = {"fontSize": 10, "outlineSize": 0}


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    path = tmp_path_factory.mktemp("burn-in") / "grey.mp4"
    grey = np.full((HEIGHT, WIDTH, 3), GREY, np.uint8)
    with av.open(str(path), "w") as container:
        stream = add_video(container, (WIDTH, HEIGHT), Fraction(RATE))
        times = [Fraction(number, RATE) for number in range(2 * RATE)]
        container.mux(encode_pictures(stream, [grey] * len(times), times))
    return path


class Burning(Converter):
    def __init__(self, folder, clip, **settings):
        self.installed = folder / "fonts"
        self.installed.mkdir()
        super().__init__(folder, font_folders=str(self.installed), **settings)
        self.add(clip, "grey.mp4")
        self.add(block_font(LATIN), "it's: a,[font].ttf")

    def source(self, *film, **fields):
        name = f"{len(list(self.inputs.iterdir()))}.ttml"
        key = self.add(dfxp(cues(*film), "en").encode(), name)
        return captioned("grey.mp4", from_file(key, "TTML"), **fields)

    def job(self, inputs, *styles, sizes=()):
        """An output for each style; None has no captions."""
        rungs = [
            output(
                nameModifier=str(number),
                videoDescription=h264(
                    *(sizes[number] if sizes else (WIDTH, HEIGHT)), bitrate=10**6
                ),
                audioDescriptions=None,
                captionDescriptions=None if style is None else [described("BURN_IN", style)],
            )
            for number, style in enumerate(styles)
        ]
        return job_settings(inputs, file_group(*rungs))

    def burn(self, inputs, *styles, sizes=()):
        """Each output, decoded."""
        result = self.converted(self.job(inputs, *styles, sizes=sizes))
        self.warnings = [warning.text for each in result.outputs for warning in each.warnings]
        return [decode(self.outputs / each.key) for each in result.outputs]

    def failure(self, text, style):
        [failure] = self.convert(self.job([self.source((0, 1, text))], style)).failures
        return error_number(failure), failure.message


@pytest.fixture
def burning(tmp_path, clip):
    return Burning(tmp_path, clip)


def box(mask):
    """Left, top, right and bottom, or None."""
    columns, rows = np.flatnonzero(mask.any(axis=0)), np.flatnonzero(mask.any(axis=1))
    return (columns[0], rows[0], columns[-1] + 1, rows[-1] + 1) if len(rows) else None


def white(decoded, frame=0):
    return box(decoded.rgb(frame).min(axis=2) > 200)


def about(*edges):
    return pytest.approx(edges, abs=1)


def letters(decoded):
    """How many show in each frame."""
    boxes = (white(decoded, number) for number in range(len(decoded.frames)))
    return [round((found[2] - found[0]) / 10) if found else 0 for found in boxes]


def test_captions_show_on_exactly_their_frames_across_chunks_clips_and_joins(tmp_path, clip):
    burning = Burning(tmp_path, clip, chunk_seconds=1)
    clips = [{"startTimecode": "00:00:00:20", "endTimecode": "00:00:01:09"}]
    inputs = [
        burning.source((0.04, 0.08, "a"), (0.81, 1.3, "ab"), (1.3, 9, "abc")),
        burning.source((0, 1, "abcd"), (1.2, 1.25, "a"), inputClippings=clips),
    ]
    assert len(burning.engine.prepare(burning.translate(burning.job(inputs, PLAIN))).plan.tasks) > 2
    burned, clean = burning.burn(inputs, PLAIN, None)
    first = [0, 1] + [0] * 19 + [2] * 12 + [3] * 17
    assert letters(burned) == first + [4] * 5 + [0] * 5 + [1] * 2 + [0] * 3
    assert not any(letters(clean))


def test_a_machine_that_did_not_prepare_the_job_draws_them_too(burning):
    engine = burning.engine
    spec = burning.translate(burning.job([burning.source((0, 1, "ab"))], PLAIN))
    prepared = engine.prepare(spec)
    [scripts] = burning.settings.data.rglob("burn-in")
    shutil.rmtree(scripts)
    [made] = engine.finish(prepared, [engine.encode(prepared, 0)], NoReservations()).outputs
    assert letters(decode(burning.outputs / made.key)) == [2] * RATE + [0] * RATE


def test_each_rung_has_its_own_size(burning):
    automatic = PLAIN | {"fontSize": 0}
    sizes = [(320, 180), (640, 360), (640, 360)]
    inputs = [burning.source((0, 1, "abcd"))]
    small, large, fixed = burning.burn(inputs, automatic, automatic, PLAIN, sizes=sizes)
    assert white(small) == about(142, 162, 178, 171)
    assert white(large) == about(284, 324, 356, 342)
    assert white(fixed) == about(300, 332, 340, 342)


def test_position_and_alignment(burning):
    placings = [
        ({"alignment": "LEFT"}, (16, 151, 56, 171)),
        ({"xPosition": 30, "yPosition": 20}, (30, 20, 70, 40)),
        ({"xPosition": 100, "yPosition": 20, "alignment": "CENTERED"}, (80, 20, 120, 40)),
        ({"yPosition": 170}, (140, 160, 180, 180)),
        ({"yPosition": 380}, (140, 151, 180, 171)),
        ({"stylePassthrough": "ENABLED"}, (140, 9, 180, 29)),
    ]
    made = burning.burn([burning.source((0, 1, "⤒abcd\nab"))], *(PLAIN | p for p, _ in placings))
    assert [white(each) for each in made] == [about(*edges) for _, edges in placings]
    [warning] = burning.warnings
    assert "y=380 lies outside the 320x180 picture" in warning


def test_colours_outline_shadow_and_background(burning):
    large = PLAIN | {"fontSize": 40, "xPosition": 40, "yPosition": 40}
    shadow = {"shadowColor": "BLACK", "shadowOpacity": 255, "shadowXOffset": -8, "shadowYOffset": 8}
    outlined, shaded, boxed = burning.burn(
        [burning.source((0, 1, "a b"))],
        large | {"fontColor": "YELLOW", "outlineColor": "BLUE", "outlineSize": 8},
        large | {"fontColor": "HEX", "hexFontColor": "20C060"} | shadow,
        large | {"fontOpacity": 128, "backgroundColor": "BLACK", "backgroundOpacity": 128},
    )
    glyph, left, gap, below = (60, 60), (60, 35), (60, 100), (84, 50)
    expected = [
        (outlined, {glyph: (255, 255, 0), left: (0, 0, 255), gap: (GREY,) * 3}),
        (shaded, {glyph: (32, 192, 96), below: (0, 0, 0), (35, 60): (GREY,) * 3}),
        (boxed, {glyph: (160,) * 3, gap: (64,) * 3, (120, 100): (GREY,) * 3}),
    ]
    for decoded, colours in expected:
        for place, colour in colours.items():
            assert tuple(decoded.rgb()[place]) == pytest.approx(colour, abs=10), place


def test_text_stays_text(burning):
    texts = [r"{\an8}a", r"a\Nb\h\n", r"{\p1}m 0 0 l 99 0 99 99", "\\{a\\}\\", "a,b{", "}\\"]
    film = [(n / RATE, (n + 1) / RATE, text) for n, text in enumerate(texts)]
    [made] = burning.burn([burning.source(*film)], PLAIN | {"stylePassthrough": "ENABLED"})
    for number, text in enumerate(texts):
        assert white(made, number) == about(160 - 5 * len(text), 161, 160 + 5 * len(text), 171)


def test_italics_take_their_own_font_or_are_slanted(burning):
    burning.add(block_font(LATIN, height=0.5), "low.ttf")
    kept = PLAIN | {"fontSize": 40, "stylePassthrough": "ENABLED"}
    own, slanted, upright = burning.burn(
        [burning.source((0, 1, "⟦a⟧"))],
        kept | {"fontFileItalic": "s3://in/low.ttf"},
        kept,
        PLAIN | {"fontSize": 40},
    )
    assert white(upright) == about(140, 131, 180, 171)
    assert white(own)[1::2] == about(151, 171)
    assert white(slanted)[2] - white(slanted)[0] > 45


def test_installed_fonts_fill_in_and_lines_wrap_and_run_from_the_right(burning):
    (burning.installed / "broken.ttf").write_bytes(b"\0\1\0\0 no font")
    (burning.installed / "Hebrew.ttf").write_bytes(block_font("\u05d0", height=0.5))
    (burning.installed / "CJK.ttf").write_bytes(block_font("語"))
    [made] = burning.burn(
        [burning.source((0, 1, "\u05d0\u05d0 ab"), (1, 2, "語" * 40 + "♪"))], PLAIN
    )
    tall = box(made.rgb()[:165].min(axis=2) > 200)
    assert (white(made), tall[::2]) == (about(135, 161, 185, 171), about(135, 155))
    assert white(made, RATE) == about(60, 151, 260, 171)
    missing, replaced = burning.warnings
    assert "has ♪ (U+266A), so" in missing
    assert "The given font lacks \u05d0 (U+05D0), 語 (U+8A9E)" in replaced


@pytest.mark.parametrize("syllable", ["มา", "ມາ", "មា", "မာ"])
def test_lines_wrap_in_scripts_that_have_no_spaces(burning, syllable):
    (burning.installed / "Any.ttf").write_bytes(block_font(syllable))
    [made] = burning.burn([burning.source((0, 1, syllable * 40))], PLAIN)
    left, top, right, bottom = white(made)
    assert left >= 16 and right <= 304 and bottom - top > 15


def test_the_job_says_what_its_fonts_lack(burning):
    number, message = burning.failure("a", NO_FONT)
    assert number == 1040 and "none is given or installed" in message
    number, message = burning.failure("aЖ", PLAIN)
    assert number == 1040 and "has Ж (U+0416)" in message
    (burning.installed / "Any.otf").write_bytes(block_font("a"))
    [made] = burning.burn([burning.source((0, 1, "a"))], NO_FONT)
    assert letters(made)[0] == 1 and not burning.warnings


def without_metrics():
    font = TTFont(io.BytesIO(block_font(LATIN)))
    del font["hmtx"]
    font.save(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    "content", [b"", b"<html>Not found</html>", block_font(LATIN)[:400], without_metrics()], ids=len
)
def test_a_bad_font_is_named(burning, content):
    burning.add(content, "bad.ttf")
    number, message = burning.failure("a", {"fontFileRegular": "s3://in/bad.ttf"})
    assert number == 1010 and "font file cannot be interpreted: bucket=in, key=bad.ttf" in message


def test_a_font_has_a_size_limit(tmp_path, clip):
    burning = Burning(tmp_path, clip, max_caption_bytes=1000)
    burning.add(block_font(LATIN).ljust(1001, b"\0"), "big.ttf")
    _, message = burning.failure("a", {"fontFileRegular": "s3://in/big.ttf"})
    assert "of the 1000 allowed" in message and "big.ttf" in message


def test_interlaced_ten_bit_and_gif_outputs_have_them(burning):
    def rung(container, codec, member, **own):
        video = {"codecSettings": {"codec": codec, member: own}}
        wanted = [described("BURN_IN", PLAIN)]
        return output(
            container,
            nameModifier=codec,
            videoDescription=video,
            audioDescriptions=None,
            captionDescriptions=wanted,
        )

    rate = {"rateControlMode": "VBR", "bitrate": 10**6}
    group = file_group(
        rung("MP4", "H_264", "h264Settings", interlaceMode="TOP_FIELD", **rate),
        rung("MP4", "H_265", "h265Settings", codecProfile="MAIN10_MAIN", **rate),
        rung("GIF", "GIF", "gifSettings"),
    )
    result = burning.converted(job_settings([burning.source((0.2, 0.4, "abc"))], group))
    for made in result.outputs:
        assert letters(decode(burning.outputs / made.key)) == [0] * 5 + [3] * 5 + [0] * 40, made.key
