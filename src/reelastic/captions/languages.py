"""Language codes. Users may give any text, so what is no code is compared as it stands."""

from functools import lru_cache

from langcodes import Language, tag_is_valid

from reelastic.spec.captions import UNDETERMINED


@lru_cache(maxsize=1024)
def standard_tag(language: str) -> str:
    """One spelling for each language: `de`, `DE`, `deu` and `ger` all give `de`."""
    return Language.get(language).to_tag() if tag_is_valid(language) else language


def base_language(language: str) -> str:
    """Without a region or a script: `en-US` and `eng` both give `en`."""
    return standard_tag(language).partition("-")[0]


def three_letter_code(language: str) -> str:
    """The ISO 639-2 code, which is all that MP4 has room for."""
    return Language.get(language).to_alpha3() if tag_is_valid(language) else UNDETERMINED
