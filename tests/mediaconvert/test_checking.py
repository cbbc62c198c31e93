"""What CreateJob keeps, and its check, which refuses all that a translation does."""

import random
from contextlib import closing
from itertools import product

import pytest
from msgspec.structs import replace

from reelastic.db.database import open_database
from reelastic.db.jobs import find_job
from reelastic.frontends.mediaconvert.frontend import MediaConvert
from reelastic.frontends.mediaconvert.operations.submission import create_jobs
from reelastic.frontends.mediaconvert.stored import accepted
from reelastic.frontends.mediaconvert.translate import checking
from reelastic.frontends.mediaconvert.translate.job import translate
from reelastic.frontends.mediaconvert.translate.reader import BadSetting
from reelastic.service.api import Request
from reelastic.service.context import Context
from reelastic.settings import Settings
from tests.support.installation import ADMIN
from tests.support.mediaconvert import (
    STARTED_AT,
    file_group,
    h264,
    job_settings,
    output,
    source,
    streaming_group,
)

SETTINGS = Settings()


@pytest.fixture
def context(tmp_path):
    settings = Settings(data=tmp_path)
    with closing(open_database(settings)) as database:
        yield Context(settings, database)


def accept(context, settings, role="any"):
    """The job's record, or the refusal."""
    [reply] = create_jobs(context, [Request(ADMIN, {"role": role, "settings": settings}, {})])
    with context.database.reading() as connection:
        return find_job(connection, reply["job"]["id"]) if isinstance(reply, dict) else reply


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


def test_names_and_clips_get_the_same_verdict_whatever_came_before():
    dice, verdicts = random.Random(2), set()
    modifiers = [None, "_a", "_b", "_a_I-Frame", "_a_00001", ".m3u8", "$$", "$", "$Time$"]
    timecodes = ["00:00:01:00", "00:00:02;05", "00:00:01:00@0", "00:00:01"]
    playlists = {"hlsSettings": {"iFrameOnlyManifest": "INCLUDE"}}
    more = [{"manifestNameModifier": "_a", "selectedOutputs": ["_b"]}]
    kinds = [
        lambda *named: file_group(*(output(nameModifier=each) for each in named)),
        lambda *named: streaming_group("dashIso", *(output("MPD", nameModifier=n) for n in named)),
        *(
            lambda *named, own=own: streaming_group(
                "hls",
                *(output("M3U8", nameModifier=each, outputSettings=playlists) for each in named),
                **own,
            )
            for own in ({}, {"additionalManifests": more})
        ),
    ]
    for _ in range(1500):
        clips = [{"startTimecode": dice.choices(timecodes, [9, 9, 1, 1])[0]}]
        groups = (
            dice.choice(kinds)(*dice.choices(modifiers, k=2)) for _ in range(dice.randint(1, 2))
        )
        document = job_settings([source("a", inputClippings=clips)], *groups)
        expected = verdict(translate, document, "", "", STARTED_AT, SETTINGS)
        assert verdict(checking.check_settings, document, STARTED_AT, SETTINGS) == expected
        verdicts.add(expected)
    assert None in verdicts and len(verdicts) > 10


def test_only_other_settings_are_translated_again(monkeypatch):
    translated = []
    monkeypatch.setattr(checking, "_passed", set())
    monkeypatch.setattr(checking, "translate", lambda document, *_: translated.append(document))
    for number, (name, width) in enumerate([("a", 160), ("b", 160), ("c", 320)]):
        own = output(nameModifier=f"_{name}", videoDescription=h264(width))
        groups = (file_group(own, destination=f"s3://out/{name}/{n}/") for n in ("web", "archive"))
        given = source(f"{name}.mp4", inputClippings=[{"startTimecode": f"00:00:0{number}:00"}])
        checking.check_settings(job_settings([given], *groups), STARTED_AT, SETTINGS)
    assert [each["inputs"][0]["fileInput"] for each in translated] == [
        "s3://in/a.mp4",
        "s3://in/c.mp4",
    ]


def test_a_job_that_runs_again_has_the_same_names(context):
    settings = job_settings("a", file_group(destination="s3://out/$dt$"))
    job = replace(accept(context, settings), submitted_at=STARTED_AT)
    [made] = MediaConvert(context.settings).translate(job, None).outputs
    assert made.names.media == "20200604T150528.mp4"


@pytest.mark.parametrize("account", ["123456789012", "000000000000"])
def test_a_role_that_is_assumed_may_be_named_within_the_account(context, account):
    settings = replace(context.settings, storage="s3", assume_role=True, account_id=account)
    job = accept(Context(settings, context.database), job_settings("a"), "encoder")
    if int(account):
        assert accepted(job).members["role"] == f"arn:aws:iam::{account}:role/encoder"
    else:
        assert "REELASTIC_ACCOUNT_ID" in job.message
