import pytest

from reelastic.frontends.mediaconvert import model
from reelastic.frontends.mediaconvert.translate.job import SUPPORT
from reelastic.frontends.mediaconvert.translate.reader import HONOURED, BadSetting, Node
from tests.support.media import decode, make_clip
from tests.support.mediaconvert import Converter, job_settings, source


def test_every_rule_is_about_a_member_of_the_model():
    for shape, rules in SUPPORT.items():
        assert rules.keys() <= model.members(shape).keys(), shape


def test_a_plain_job(tmp_path):
    converter = Converter(tmp_path)
    converter.converted(job_settings(converter.add(make_clip(tmp_path / "a{0}.b.mov", 1))))
    assert converter.files() == ["a{0}.b.mp4"]
    assert decode(converter.outputs / "a{0}.b.mp4").size == (160, 90)


def test_a_feature_that_we_lack_is_refused_unless_it_is_switched_off(tmp_path):
    converter = Converter(tmp_path)
    assert converter.translate(job_settings([source("a", advancedInputFilter="DISABLED")])).inputs
    off = {"addTexture": "DISABLED", "sharpening": "OFF"}
    assert converter.translate(job_settings([source("a", advancedInputFilterSettings=off)])).inputs
    on = off | {"sharpening": "LOW"}
    with pytest.raises(BadSetting, match=r"^/inputs/0/advancedInputFilterSettings: "):
        converter.translate(job_settings([source("a", advancedInputFilterSettings=on)]))
    with pytest.raises(BadSetting, match=r"^/inputs/0/advancedInputFilter: .* ENABLED"):
        converter.translate(job_settings([source("a", advancedInputFilter="ENABLED")]))


def test_an_honoured_member_that_is_not_read_is_refused():
    rules = {"Input": {"audioSelectors": HONOURED}, "AudioSelector": {"offset": HONOURED}}
    node = Node({"audioSelectors": {"a/b": {"offset": 5}}}, "Input")
    [selector] = node.items("audioSelectors")
    with pytest.raises(BadSetting, match=r"^/audioSelectors/a~1b/offset: Has no effect"):
        node.require_read(rules)
    assert selector.get("offset") == 5
    node.require_read(rules)
