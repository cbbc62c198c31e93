"""How burned-in captions and TTML documents look."""

from fractions import Fraction

from msgspec.structs import replace

from reelastic.frontends.mediaconvert.translate.inputs import location
from reelastic.frontends.mediaconvert.translate.reader import (
    HONOURED,
    Node,
    Rule,
    Rules,
    each,
)
from reelastic.spec.captions import BurnIn, FontFamily, NamedTrack, Rgba, TextStyle

_COLOURS = {
    "WHITE": "ffffff",
    "BLACK": "000000",
    "YELLOW": "ffff00",
    "RED": "ff0000",
    "GREEN": "00ff00",
    "BLUE": "0000ff",
}
_FAMILIES: dict[str, FontFamily] = {
    "BEST_MATCH": "sans",
    "PROPORTIONAL_SANSSERIF": "sans",
    "PROPORTIONAL_SERIF": "serif",
    "MONOSPACED_SANSSERIF": "mono",
    "MONOSPACED_SERIF": "mono",
}
_HAN_FORMS = {"AUTOMATIC": None, "HANS": "zh-Hans", "HANT": "zh-Hant"}
_OPAQUE = 255
_USUAL_DPI = 96
_FURTHEST_SHADOW = 100  # pixels

_SHARED = each(HONOURED, "backgroundColor backgroundOpacity fontColor fontOpacity fontSize")
RULES: Rules = {
    "BurninDestinationSettings": {
        **_SHARED,
        **each(HONOURED, "alignment xPosition yPosition stylePassthrough hexFontColor"),
        **each(HONOURED, "fallbackFont fontFileItalic fontFileRegular fontResolution fontScript"),
        **each(HONOURED, "outlineColor outlineSize"),
        **each(HONOURED, "shadowColor shadowOpacity shadowXOffset shadowYOffset"),
        **each(
            Rule("hint", note="Bold text is drawn as regular."), "fontFileBold fontFileBoldItalic"
        ),
        "applyFontColor": Rule("hint", note="All text has the font colour."),
        "removeRubyReserveAttributes": Rule("hint", note="Ruby text is not drawn."),
        "teletextSpacing": Rule("hint", note="The font decides; fallbackFont can be monospaced."),
    },
    "TtmlDestinationSettings": {
        **_SHARED,
        **each(HONOURED, "fontStyle fontWeight stylePassthrough textDecoration"),
    },
}


def burn_in(own: Node, track: NamedTrack) -> BurnIn:
    regular, italic = (
        location(own, name) if name in own.value else None
        for name in ("fontFileRegular", "fontFileItalic")
    )
    size = own.get("fontSize", 0) * Fraction(own.get("fontResolution", _USUAL_DPI), _USUAL_DPI)
    own.unused("hexFontColor")  # unless the colour is HEX
    digits = own.need("hexFontColor") if own.get("fontColor") == "HEX" else None
    colour = _rgba(digits or _named(own, "fontColor", "WHITE"), own.get("fontOpacity", _OPAQUE))
    x, alignment = own.get("xPosition"), own.get("alignment", "AUTO")
    return BurnIn(
        track=replace(track, styled=own.get("stylePassthrough") == "ENABLED"),
        font=regular,
        italic_font=italic,
        family=own.choose("fallbackFont", _FAMILIES, "BEST_MATCH"),
        han_forms=own.choose("fontScript", _HAN_FORMS, "AUTOMATIC"),
        size=size or None,
        colour=colour,
        outline=own.get("outlineSize"),
        outline_colour=_rgba(_named(own, "outlineColor", "BLACK"), colour[3]),
        shadow=_backdrop(own, "shadow", 0),
        shadow_offset=_shadow_offset(own),
        background=_backdrop(own, "background", 0),
        centred=alignment == "CENTERED" or (alignment == "AUTO" and x is None),
        x=x,
        y=own.get("yPosition"),
    )


def ttml_style(own: Node) -> TextStyle:
    coloured = own.get("fontColor", "AUTO") != "AUTO" or "fontOpacity" in own.value
    colour = _rgba(_named(own, "fontColor", "WHITE"), own.get("fontOpacity", _OPAQUE))
    slant = own.get("fontStyle")
    return TextStyle(
        colour=colour if coloured else None,
        background=_backdrop(own, "background", _OPAQUE if "backgroundColor" in own.value else 0),
        size=own.get("fontSize") or None,
        italic=slant and slant == "ITALIC",
        bold=own.get("fontWeight") == "BOLD",
        underlined=own.get("textDecoration") == "UNDERLINE",
    )


def _named(own: Node, name: str, default: str) -> str:
    return _COLOURS.get(own.get(name), _COLOURS[default])


def _rgba(digits: str, opacity: int) -> Rgba:
    red, green, blue, alpha = bytes.fromhex(digits.ljust(8, "f"))
    return red, green, blue, alpha * opacity // _OPAQUE


def _backdrop(own: Node, kind: str, usual_opacity: int) -> Rgba | None:
    """A shadow or a background, if it shows."""
    colour, opacity = own.get(f"{kind}Color"), own.get(f"{kind}Opacity", usual_opacity)
    if colour == "NONE" or not opacity:
        return None
    return _rgba(_named(own, f"{kind}Color", "BLACK"), opacity)


def _shadow_offset(own: Node) -> tuple[int, int] | None:
    names = ("shadowXOffset", "shadowYOffset")
    for name in names:
        if abs(own.get(name, 0)) > _FURTHEST_SHADOW:
            raise own.error(f"Must be from -{_FURTHEST_SHADOW} to {_FURTHEST_SHADOW}", name)
    x, y = (own.get(name, 0) for name in names)
    return (x, y) if own.value.keys() & names else None
