import json
from dataclasses import replace

import msgspec
import pytest

from reelastic.db.database import open_database
from reelastic.frontends.elastictranscoder.operations.pipelines import list_pipelines
from reelastic.frontends.elastictranscoder.operations.presets import list_presets, read_preset
from reelastic.frontends.elastictranscoder.wire import messages as m
from reelastic.frontends.importing import import_replies
from reelastic.refusals import ApiError
from reelastic.service.context import Context
from reelastic.settings import Settings
from tests.support.installation import ADMIN, PIPELINE, PRESET, add_job

CONFIG = {"Bucket": "out", "Permissions": []}
OLD_PIPELINE = PIPELINE | {
    "Id": "1500000000000-pipe01",
    "Arn": "arn:aws:elastictranscoder:eu-west-1:123456789012:pipeline/1500000000000-pipe01",
    "Status": "Paused",
    "ContentConfig": CONFIG,
    "ThumbnailConfig": CONFIG,
}
OLD_PRESET = PRESET | {"Id": "1500000000000-pre001", "Type": "Custom"}
PIPELINES = json.dumps({"Pipelines": [OLD_PIPELINE]}, indent=2)
PRESETS = json.dumps({"Preset": OLD_PRESET})


@pytest.fixture
def local(tmp_path):
    settings = Settings(data=tmp_path)
    return Context(settings, open_database(settings))


def stored_pipelines(context):
    return list_pipelines(context, ADMIN, m.ListRequest()).pipelines


def test_old_ids_work_and_a_repeat_changes_nothing(context):
    system = msgspec.json.encode(list_presets(context, ADMIN, m.ListRequest()))
    files = {"a": PIPELINES.encode(), "b": PRESETS.encode(), "c": system}
    assert len(import_replies(context, files).added) == 2
    assert add_job(context, OLD_PIPELINE["Id"], preset_id=OLD_PRESET["Id"])

    files["b"] = PRESETS.replace("voice", "renamed").encode()
    again = import_replies(context, files)
    assert (again.added, len(again.present)) == ([], 2)
    assert [each.id for each in again.differing] == [OLD_PRESET["Id"]]
    assert read_preset(context, ADMIN, m.IdRequest(id=OLD_PRESET["Id"])).preset.name == "voice"
    [pipeline] = stored_pipelines(context)
    assert pipeline.status == "Paused"
    assert ":us-east-1:000000000000:" in pipeline.arn


def test_nothing_is_loaded_past_a_quota(context):
    context = replace(context, settings=msgspec.structs.replace(context.settings, max_presets=1))
    two = json.dumps({"Presets": [OLD_PRESET, OLD_PRESET | {"Id": "1500000000000-pre002"}]})
    with pytest.raises(ApiError, match="maximum number of presets"):
        import_replies(context, {"a": PIPELINES.encode(), "b": two.encode()})
    assert stored_pipelines(context) == []


@pytest.mark.parametrize(
    "content",
    [
        f"{PIPELINES}\n{PRESETS}\n{PRESETS}".encode(),
        f"[{PIPELINES}, {PRESETS}]".encode("utf-8-sig"),
        f"{PIPELINES}\n{PRESETS}".replace("\n", "\r\n").encode("utf-16"),
        f"{json.dumps([OLD_PRESET])}\n{json.dumps(OLD_PIPELINE)}".encode(),
    ],
)
def test_files_load_as_people_save_them(local, content):
    assert len(import_replies(local, {"saved.json": content}).added) == 2


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "Expected the JSON reply"),
        ("PRESETS\tarn", "not JSON"),
        ("[" * 100_000, "not JSON"),
        ('{"Jobs": []}', "Expected the JSON reply"),
        ('{"Presets": [1]}', "Expected the JSON reply"),
        (PRESETS.replace('"Container": "mp3"', '"Container": "avi"'), "pre001.*container"),
        (PRESETS + PRESETS.replace("voice", "other"), "given twice"),
    ],
    ids=range(7),
)
def test_a_bad_file_is_named_and_nothing_is_loaded(local, text, complaint):
    with pytest.raises(ApiError, match=f"^bad.json: .*{complaint}"):
        import_replies(local, {"good.json": PIPELINES.encode(), "bad.json": text.encode()})
    assert stored_pipelines(local) == []


def test_every_fault_is_named_at_once(local):
    bad = [OLD_PRESET | {"Id": f"1500000000000-bad00{n}", "Container": "gif"} for n in (1, 2)]
    with pytest.raises(ApiError) as refusal:
        import_replies(local, {"a": json.dumps({"Presets": bad}).encode(), "b": b"{"})
    assert [line.split(": ")[:2] for line in str(refusal.value).splitlines()] == [
        ["a", "preset '1500000000000-bad001'"],
        ["a", "preset '1500000000000-bad002'"],
        ["b", "This is not JSON"],
        ["Nothing was imported."],
    ]
