"""The system presets and templates, and the page of what is supported."""

import re
from fractions import Fraction
from pathlib import Path

from reelastic.frontends.mediaconvert.merging import merged, with_presets
from reelastic.frontends.mediaconvert.reference import page
from reelastic.frontends.mediaconvert.shapes import checked
from reelastic.frontends.mediaconvert.system import (
    preset_from_name,
    system_presets,
    system_templates,
)
from tests.support.mediaconvert import Converter, job_settings

PRESETS = {name: preset["settings"] for name, preset in system_presets().items()}
GROUPS = {
    "M3U8": ("HLS", "hls", {"minSegmentLength": 0, "segmentLength": 3}),
    "MPD": ("DASH_ISO", "dashIso", {"fragmentLength": 3, "segmentLength": 3}),
    "CMFC": ("CMAF", "cmaf", {"fragmentLength": 3, "segmentLength": 3}),
}


def test_each_preset_is_accepted_and_is_what_its_name_says(tmp_path):
    converter = Converter(tmp_path)
    for name, settings in PRESETS.items():
        assert checked("PresetSettings", settings) == settings
        kind, member, own = GROUPS.get(
            settings["containerSettings"]["container"], ("FILE", "file", {})
        )
        group = {"type": f"{kind}_GROUP_SETTINGS"}
        group[f"{member}GroupSettings"] = own | {"destination": "s3://out/"}
        outputs = [settings | {"nameModifier": "_a"}]
        job = job_settings("a", {"outputGroupSettings": group, "outputs": outputs})
        [made] = converter.translate(job).outputs
        if named := re.search(r"(\d+)x(\d+)p_(\d+)Hz_([\d.]+)Mbps", name):
            video, size = made.video, made.video.framing
            assert (size.width, size.height, round(video.frame_rate)) == tuple(
                map(int, named.groups()[:3])
            )
            rates = (video.rate_control.bit_rate, video.rate_control.max_bit_rate)
            assert Fraction(named[4]) * 10**6 in rates, name


def test_a_name_that_no_preset_could_live_up_to_gives_none():
    name = "System-Generic_Uhd_Mp4_Avc_Aac_16x9_4096x2160p_24Hz_20Mbps"
    assert preset_from_name(name) and preset_from_name(f"{name}_Qvbr_Vq10")
    for old, new in [("Mp4", "Ts"), ("Avc", "Av1"), ("4096", "000"), ("4096", "853")]:
        assert preset_from_name(name.replace(old, new)) is None


def test_each_template_needs_only_an_input_and_a_destination(tmp_path):
    converter, counts = Converter(tmp_path), []
    for template in system_templates().values():
        [group] = template["settings"]["outputGroups"]
        [member] = group["outputGroupSettings"].keys() - {"type"}
        own = {"outputGroupSettings": {member: {"destination": "s3://out/"}}}
        job = merged(template["settings"], job_settings([{"fileInput": "s3://in/a"}], own))
        counts.append(len(converter.translate(with_presets(job, PRESETS)).outputs))
    assert counts == [6, 12, 12, 9, 8]
    assert group["outputs"][0]["nameModifier"] == "_Ott_Hls_Ts_Avc_Aac_16x9_480x270p_15Hz_400Kbps"


def test_the_page_of_settings_is_current():
    """`python -m reelastic.frontends.mediaconvert.reference > docs/mediaconvert-settings.md`"""
    assert (Path(__file__).parents[2] / "docs/mediaconvert-settings.md").read_text() == page()
