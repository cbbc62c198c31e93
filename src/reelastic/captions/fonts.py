"""Chooses a font for each character of burned-in captions.

PyAV's libass has no fontconfig: it neither finds installed fonts nor falls back from one to the
next. Font files are parsed here, so this runs only in a media process.
"""

import io
import re
import struct
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import chain, groupby
from pathlib import Path

from fontTools.ttLib import TTCollection, TTFont, newTable
from fontTools.ttLib.sfnt import SFNTWriter
from fontTools.unicodedata import script, script_name
from langcodes import Language, tag_is_valid

from reelastic.spec.captions import FontFamily
from reelastic.spec.failures import Fault, JobError
from reelastic.spec.sources import LocalFile, Source

_SUFFIXES = (".ttf", ".otf", ".ttc", ".otc")
_OUTLINES = ("glyf", "CFF ", "CFF2")
_WINDOWS_ENGLISH = (3, 1, 0x409)
_FAMILY_NAME, _FULL_NAME, _POSTSCRIPT_NAME = 1, 4, 6
_WIN_METRICS = 74  # where the OS/2 table has the ascent and descent by which libass sizes text
_TALLEST_LINE = 1.6  # ems; some fonts leave over two, for stacks of marks that are rare

_USUAL: dict[FontFamily, tuple[str, ...]] = {
    "sans": ("notosans", "dejavusans", "liberationsans", "arial", "helvetica"),
    "serif": ("notoserif", "dejavuserif", "liberationserif", "timesnewroman", "times"),
    "mono": ("notosansmono", "dejavusansmono", "liberationmono", "couriernew", "courier"),
}
_NOT_REGULAR = re.compile("bold|italic|oblique|light|thin|black|medium|condensed")
_CJK = ("Hani", "Hira", "Kana", "Hang", "Bopo")
_SHARED = ("Zyyy", "Zinh")  # the scripts of punctuation, digits and accents
_REGIONS = {"Jpan": "JP", "Kore": "KR", "Hant": "TC", "Hans": "SC"}  # as in fonts' names
_NAMED_CHARACTERS = 5
_SAMPLE_LENGTH = 3


class UnreadableFont(Exception):
    def __init__(self, font: "Font") -> None:
        self.font = font


class Font:
    """One face of a file. In a collection, that is the one for `region`, or else the first."""

    def __init__(self, source: Source, name: str, region: str = "") -> None:
        self._source, self.name, self._region = source, name, region

    @contextmanager
    def _open(self) -> Iterator[TTFont]:
        with self._source.open() as file:
            try:
                collection = file.read(4) == b"ttcf"
                file.seek(0)
                faces = (
                    TTCollection(file, lazy=True).fonts if collection else [TTFont(file, lazy=True)]
                )
                named = (f for f in faces[1:] if self._region in _family_name(f).split())
                first_fits = not collection or self._region in _family_name(faces[0]).split()
                yield faces[0] if first_fits else next(named, faces[0])
            except (JobError, MemoryError):
                raise
            except Exception as error:  # fontTools has no one error for a malformed file
                raise UnreadableFont(self) from error

    @cached_property
    def characters(self) -> frozenset[int]:
        with self._open() as font:
            if not any(tag in font for tag in _OUTLINES):
                raise UnreadableFont(self)
            # The glyphs' real names would take most of the time.
            font.setGlyphOrder(list(map(str, range(font["maxp"].numGlyphs))))
            return frozenset(font.getBestCmap() or ())

    @cached_property
    def _metrics(self) -> tuple[int, int, int]:
        with self._open() as font:
            em, ascent, descent = font["head"].unitsPerEm, font["hhea"].ascent, font["hhea"].descent
            if ascent <= 0 or em <= 0:
                raise UnreadableFont(self)
            scale = min(1, _TALLEST_LINE * em / (ascent + abs(descent))) if "OS/2" in font else 1
            return em, round(ascent * scale), round(abs(descent) * scale)

    @property
    def line_height(self) -> float:
        """In ems."""
        em, ascent, descent = self._metrics
        return (ascent + descent) / em

    def renamed(self, family: str) -> bytes:
        """So that two fonts never share a name, and none of a file's own reaches a script."""
        names = newTable("name")
        names.names = []
        for kind in (_FAMILY_NAME, _FULL_NAME, _POSTSCRIPT_NAME):
            names.setName(family, kind, *_WINDOWS_ENGLISH)
        _, ascent, descent = self._metrics
        with self._open() as font:
            tables = {tag: font.reader[tag] for tag in font.reader.tables}
            tables["name"] = names.compile(font)
            if "OS/2" in tables:
                metrics = bytearray(tables["OS/2"])
                struct.pack_into(">HH", metrics, _WIN_METRICS, ascent, descent)
                tables["OS/2"] = bytes(metrics)
            writer = SFNTWriter(file := io.BytesIO(), len(tables), font.sfntVersion)
            for tag, data in tables.items():
                writer[tag] = data
            writer.close()
        return file.getvalue()


def _family_name(font: TTFont) -> str:
    return str(font["name"].getDebugName(_FAMILY_NAME)) if "name" in font else ""


def installed_fonts(folders: Iterable[Path], region: str) -> list[Font]:
    paths = (p for folder in folders for p in folder.rglob("*") if p.suffix.lower() in _SUFFIXES)
    return [Font(LocalFile(path), path.stem, region) for path in sorted(paths) if path.is_file()]


def han_region(language: str, characters: Iterable[str]) -> str:
    """Whose forms of the Han characters to use. Kana or Hangul tell where the language does not."""
    written = Language.get(language).maximize().script if tag_is_valid(language) else None
    scripts = set(map(script, characters))
    guess = "JP" if scripts & {"Hira", "Kana"} else "KR" if "Hang" in scripts else "SC"
    return _REGIONS.get(written or "", guess)


class FontChooser:
    """The given fonts come first. It notes what they lack, and what no font has."""

    def __init__(
        self, regular: Font | None, italic: Font | None, installed: list[Font], family: FontFamily
    ) -> None:
        self._given = {False: [regular, italic], True: [italic, regular]}
        self._installed, self._family = installed, family
        self._ranked: dict[str, list[Font]] = {}
        self._chosen: dict[tuple[str, bool], Font | None] = {}
        self.used: dict[Font, str] = {}  # each with a few letters that it draws
        self._replaced: set[str] = set()
        self._missing: set[str] = set()

    def runs(self, line: str, italic: bool) -> list[tuple[Font, str]]:
        """Punctuation and accents keep to the font of the letters beside them."""
        letters = [None if script(c) in _SHARED else self._font(c, italic) for c in line]
        current = next(filter(None, letters), None)
        drawn = []
        for character, font in zip(line, letters, strict=True):
            if current and not font and _goes_with(character, current):
                font = current
            elif not (font := font or self._font(character, italic)):
                continue
            drawn.append((current := font, character))
            sample = self.used.setdefault(font, "")
            if len(sample) < _SAMPLE_LENGTH and character.isalnum():
                self.used[font] += character
        return [
            (font, "".join(character for _, character in run))
            for font, run in groupby(drawn, key=lambda pair: pair[0])
        ]

    def _font(self, character: str, italic: bool) -> Font | None:
        if (character, italic) not in self._chosen:
            given = [font for font in self._given[italic] if font]
            others = self._candidates(script(character))
            fonts = chain(given, self.used if script(character) in _SHARED else (), others)
            font = next((font for font in fonts if _has(font, character)), None)
            if _is_visible(character) and font not in given and (given or not font):
                (self._replaced if font else self._missing).add(character)
            self._chosen[character, italic] = font
        return self._chosen[character, italic]

    def _candidates(self, code: str) -> list[Font]:
        """The likeliest first, by file name alone: reading hundreds of fonts takes seconds."""
        hint = "cjk" if code in _CJK else _letters(script_name(code, code))
        usual = _USUAL[self._family]

        def rank(font: Font) -> tuple[object, ...]:
            name = _letters(font.name).removesuffix("regular")
            place = usual.index(name) if name in usual else len(usual)
            styled = bool(_NOT_REGULAR.search(name))
            return styled, hint not in name, place, self._family not in name, len(name)

        if code not in self._ranked:
            self._ranked[code] = sorted(self._installed, key=rank)
        return self._ranked[code]

    def warnings(self) -> list[str]:
        """Raises if there is no font, or none for a letter or digit: the words would be lost."""
        remedy = "Give the job a font file, or install one where REELASTIC_FONT_FOLDERS says."
        if self._missing and not any(self._given[False]) and not self._installed:
            raise JobError(
                Fault.INVALID,
                f"Burned-in captions need a font, and none is given or installed. {remedy}",
            )
        if needed := [c for c in self._missing if unicodedata.category(c)[0] in "LMN"]:
            raise JobError(
                Fault.INVALID,
                f"No font that is given or installed has {_named(needed)} of the burned-in "
                f"captions. {remedy}",
            )
        warnings = []
        if self._missing:
            warnings.append(
                f"No font that is given or installed has {_named([*self._missing])}, so the "
                "burned-in captions go without."
            )
        if self._replaced:
            warnings.append(
                f"The given font lacks {_named([*self._replaced])} of the burned-in captions, "
                "so an installed font took its place there."
            )
        return warnings


def _has(font: Font, character: str) -> bool:
    with suppress(UnreadableFont, OSError):
        return ord(character) in font.characters
    font.characters = frozenset()  # an installed file that is no use is not read again
    return False


def _goes_with(character: str, font: Font) -> bool:
    return not _is_visible(character) or ord(character) in font.characters


def _is_visible(character: str) -> bool:
    selector = "VARIATION SELECTOR" in unicodedata.name(character, "")
    return not selector and unicodedata.category(character) not in ("Cf", "Zs")


def _letters(name: str) -> str:
    return re.sub("[^a-z]", "", name.lower())


def _named(characters: Sequence[str]) -> str:
    named = ", ".join(f"{c} (U+{ord(c):04X})" for c in sorted(characters)[:_NAMED_CHARACTERS])
    more = len(characters) - _NAMED_CHARACTERS
    return f"{named} and {more} more characters" if more > 0 else named
