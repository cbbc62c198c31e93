"""The tests run the examples in docs/moving-in.md as they are written."""

import re
from pathlib import Path

_PAGE = Path(__file__).parents[2] / "docs/moving-in.md"


def examples(language):
    return re.findall(rf"^```{language}\n(.*?)^```", _PAGE.read_text(), re.MULTILINE | re.DOTALL)
