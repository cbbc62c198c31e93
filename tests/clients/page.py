"""The tests run the examples in the docs as they are written."""

import re
from pathlib import Path

_DOCS = Path(__file__).parents[2] / "docs"


def examples(language, page="moving-in.md"):
    text = (_DOCS / page).read_text()
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
