import re
from pathlib import Path

import msgspec

from reelastic.settings import PREFIX, Settings, load_settings

PAGE = Path(__file__).parents[1] / "docs" / "settings.md"
ROW = re.compile(rf"^\| `({PREFIX}\w+)` \| (.+?) \|", re.MULTILINE)
FIELDS = {PREFIX + field.name.upper(): field for field in msgspec.structs.fields(Settings)}


def test_the_page_lists_each_setting_once():
    assert sorted(variable for variable, _ in ROW.findall(PAGE.read_text())) == sorted(FIELDS)


def test_the_page_gives_the_real_defaults():
    for variable, shown in ROW.findall(PAGE.read_text()):
        if literal := re.match("`(.+?)`", shown):
            assert load_settings({variable: literal[1]}) == Settings(), variable
        else:  # said in words: there is none, or it depends on the machine
            assert FIELDS[variable].default in (None, msgspec.NODEFAULT), variable
