import pytest

from reelastic.frontends.elastictranscoder.operations.importing import imported_preset
from reelastic.frontends.elastictranscoder.system_presets import (
    current_presets,
    find_preset,
    system_preset,
)
from tests.rules.examples import MP4, SETTINGS, refusal, wire

CURRENT = current_presets(SETTINGS)


def test_62_are_listed_by_rising_id_under_the_callers_account():
    ids = [preset.id for preset in CURRENT]
    assert len(ids) == 62
    assert ids == sorted(set(ids))
    assert CURRENT[1].arn == f"arn:aws:elastictranscoder:eu-west-1:123456789012:preset/{MP4}"


def test_23_more_can_be_read():
    numbers = {preset.id[-6:] for preset in CURRENT}
    numbers |= {"000060", "100010", "100030", "100100", "100140", "200070"}
    ids = [f"135162000000{generation}-{number}" for generation in "01" for number in numbers]
    assert sum(system_preset(id, SETTINGS) is not None for id in ids) == 85
    first = system_preset("1351620000000-000030", SETTINGS).video
    assert (first.resolution, first.aspect_ratio, first.max_width) == ("640x480", "4:3", None)


def test_each_can_be_copied_into_a_custom_preset():
    for preset in CURRENT:
        copy = imported_preset(wire(preset) | {"Name": "copy"}, SETTINGS)
        assert (copy.container, copy.audio) == (preset.container, preset.audio)


@pytest.mark.parametrize(
    "text", [MP4, "000010", "Generic 720p", " generic-720P ", "System preset: Generic 720p"]
)
def test_a_preset_is_found_as_people_type_it(text):
    assert find_preset(text, SETTINGS).id == MP4


def test_each_name_finds_its_own_preset():
    assert [find_preset(preset.name, SETTINGS) for preset in CURRENT] == CURRENT


def test_a_near_miss_gets_a_suggestion():
    assert "Did you mean 'Generic 720p'" in refusal(find_preset, "generik 720p", SETTINGS)
