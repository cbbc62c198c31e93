"""CreateJob remembers settings that have passed, and still refuses all that a translation does."""

import random
from itertools import product

from reelastic.frontends.mediaconvert.translate import checking
from reelastic.frontends.mediaconvert.translate.job import translate
from reelastic.frontends.mediaconvert.translate.reader import BadSetting
from reelastic.settings import Settings
from tests.support.mediaconvert import STARTED_AT, file_group, job_settings, output, source

SETTINGS = Settings()


def verdict(check, *arguments):
    try:
        check(*arguments)
    except BadSetting as error:
        return str(error)


def test_addresses_get_the_same_verdict_whatever_came_before():
    inputs = ["s3://in/a.mp4", "s3://in/b.mp4", "s3://in", "https://127.0.0.1/a.mp4?b"]
    places = ["s3://out/", "s3://out/a", "s3://out/ab", "s3://out/$fn$", "s3://out2/a", "s3://"]
    cases = list(product(inputs, places, places, ["b", "$fn$"], ["", "b"]))
    random.Random(1).shuffle(cases)
    verdicts = set()
    for address, first, second, one, other in cases:
        document = job_settings(
            [source("", fileInput=address)],
            file_group(output(nameModifier=one), destination=first),
            file_group(output(nameModifier=other or None), destination=second),
        )
        expected = verdict(translate, document, "", "", STARTED_AT, SETTINGS)
        assert verdict(checking.check_settings, document, STARTED_AT, SETTINGS) == expected
        verdicts.add(expected)
    assert len(verdicts) == 5  # good, the input, each destination, and a collision


def test_only_other_settings_are_translated_again(monkeypatch):
    translated = []
    monkeypatch.setattr(checking, "_passed", set())
    monkeypatch.setattr(checking, "translate", lambda document, *_: translated.append(document))
    for name, modifier in [("a", "_1"), ("b", "_1"), ("c", "_2")]:
        groups = (
            file_group(output(nameModifier=modifier), destination=f"s3://out/{name}/{folder}/")
            for folder in ("web", "archive")
        )
        checking.check_settings(job_settings(f"{name}.mp4", *groups), STARTED_AT, SETTINGS)
    assert [each["inputs"][0]["fileInput"] for each in translated] == [
        "s3://in/a.mp4",
        "s3://in/c.mp4",
    ]
