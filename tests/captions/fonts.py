"""Fonts whose every glyph is a block, so that a test can measure what was drawn."""

import io

from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen

_EM = 1000


def block_font(characters, height=1.0):
    """Each block is an em wide and `height` ems high, and a line is an em high."""
    pen, top = TTGlyphPen(None), round(height * _EM)
    pen.moveTo((0, 0))
    for point in ((0, top), (_EM, top), (_EM, 0)):
        pen.lineTo(point)
    pen.closePath()
    glyphs = {".notdef": TTGlyphPen(None).glyph(), "block": pen.glyph()}
    glyphs["space"] = glyphs[".notdef"]
    builder = FontBuilder(_EM)
    builder.setupGlyphOrder(list(glyphs))
    builder.setupCharacterMap({ord(each): "block" for each in characters} | {32: "space"})
    builder.setupGlyf(glyphs)
    builder.setupHorizontalMetrics(dict.fromkeys(glyphs, (_EM, 0)))
    builder.setupHorizontalHeader(ascent=_EM, descent=0)
    # A name that would be an override, if it reached the script.
    builder.setupNameTable({"familyName": "x}{\\p1", "styleName": "Regular"})
    builder.setupOS2(usWinAscent=_EM, usWinDescent=0)
    builder.setupPost()
    builder.save(file := io.BytesIO())
    return file.getvalue()
