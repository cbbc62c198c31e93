import json
import re
from contextlib import suppress
from typing import get_args, get_origin

import msgspec
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from reelastic.frontends.elastictranscoder.api_errors import error_reply
from reelastic.frontends.elastictranscoder.rules.codecs import level_warning
from reelastic.frontends.elastictranscoder.rules.requests import parse_request
from reelastic.frontends.elastictranscoder.wire.messages import (
    CreateJobRequest,
    CreatePresetRequest,
)
from reelastic.frontends.elastictranscoder.wire.operations import OPERATIONS
from reelastic.frontends.elastictranscoder.wire.shapes import members, unwrap
from reelastic.refusals import ApiError
from tests.rules import examples
from tests.rules.examples import AAC, H264, ID, job, member, output, playlist, preset, refusal

MUST = "failed to satisfy constraint: Member must"


def parse(name, body=b"", **params):
    return parse_request(OPERATIONS[name], body, params)


def test_a_malformed_id_quotes_the_pattern():
    assert refusal(parse, "ReadPipeline", Id="nope") == (
        f"1 validation error detected: Value 'nope' at 'id' {MUST} satisfy regular expression "
        r"pattern: ^\d{13}-\w{6}$"
    )


def test_violations_come_together_and_video_before_audio():
    message = refusal(preset, Name=None, Audio={"Codec": "aac"}, Video={"Codec": "h264"})
    assert message == (
        f"3 validation errors detected: Value null at 'name' {MUST} not be null; "
        f"Value 'h264' at 'video.codec' {MUST} satisfy regular expression pattern: "
        r"(^H\.264$)|(^vp8$)|(^vp9$)|(^mpeg2$)|(^gif$); "
        f"Value 'aac' at 'audio.codec' {MUST} satisfy regular expression pattern: "
        "(^AAC$)|(^vorbis$)|(^mp3$)|(^mp2$)|(^pcm$)|(^flac$)"
    )


def test_items_of_a_list_are_counted_from_one():
    message = refusal(job, output(), {"Key": ""})
    assert f"'' at 'outputs.2.member.key' {MUST} have length greater than or equal to 1" in message
    assert f"null at 'outputs.2.member.presetId' {MUST} not be null" in message


@pytest.mark.parametrize(
    "id", [ID + "\n", "\u0661" * 13 + "-abcdef", ID[:-1] + "é", ID[:-1] + "\0", ID[:-1] + "\ud800"]
)
def test_lookalike_ids_are_refused_in_words_that_can_be_sent(id):
    assert b"regular expression" in msgspec.json.encode(refusal(parse, "ReadJob", Id=id))


def test_a_dot_in_an_enumeration_is_only_a_dot():
    assert "'23x97' at 'video.frameRate'" in refusal(preset, Video=H264 | {"FrameRate": "23x97"})


def test_nul_is_refused_in_free_text():
    assert "without NUL" in refusal(preset, Name="a\0b")


def test_huge_values_get_short_answers():
    assert len(refusal(job, output(ThumbnailPattern="{count}" * 500_000 + "\n"))) < 2000
    marks = refusal(job, output(Watermarks=[{}] * 500_000))
    assert marks.endswith("have length less than or equal to 4")
    many = [output(str(n), AlbumArt={"Artwork": [{}] * 20}) for n in range(30)]
    assert refusal(job, *many).startswith("100 validation errors")


@pytest.mark.parametrize(
    "body",
    [b"{", b"[]", b"7", b'{"Name":"\xff"}', b'{"Name":"\\ud800"}', b'{"Name":5}', b"[" * 100_000],
    ids=range(7),
)
def test_what_is_not_the_right_json_is_a_serialization_error(body):
    assert refusal(parse, "CreatePreset", body, code="SerializationException")


def test_an_object_in_place_of_a_string_has_a_capitalised_key():
    with pytest.raises(ApiError) as caught:
        parse("CreatePreset", b'{"Name": {}}')
    assert error_reply(caught.value).body == {
        "Message": "Start of structure or map found where not expected."
    }


def test_nulls_unknown_members_and_reply_members_are_ignored():
    source = {"Key": "k", "FrameRate": None, "Colour": "red", "DetectedProperties": {"Width": []}}
    assert job(Input=source, Playlists=None).inputs == job(Input={"Key": "k"}).inputs


def test_the_path_names_the_resource_whatever_the_body_or_query_says():
    body = json.dumps({"Id": "1700000000000-others", "Status": "Paused"}).encode()
    request = parse("UpdatePipelineStatus", body, Id=ID, Status="Active")
    assert (request.id, request.status) == (ID, "Paused")


ODD = ["", "0", "00", "1", "5.", "60", "100", "4097", "999", "99999", "auto", "0x0", "640x480"]
ODD += ["a", "a/b", "a.png", "5%", "5px", "{count}", "{language}", "1:00", "AAAA", "²", "Level"]
ODD += ["Profile", "MaxBitRate", "LoopCount", "reelastic:poster", "reelastic:priority"]
ODD += [examples.MP3, examples.HLS, examples.SMOOTH]


def values(annotation):
    """Values that mostly pass the shape, so that the rules behind it are reached."""
    kind, limits = unwrap(annotation)
    if kind is str:
        return st.sampled_from(limits.choices + limits.extensions or fitting(limits))
    if kind is int:
        return st.none()
    if get_origin(kind) is list:
        return st.lists(values(get_args(kind)[0]), max_size=2)
    if get_origin(kind) is dict:
        return st.dictionaries(st.sampled_from(ODD[1:]), st.sampled_from(ODD), max_size=2)
    parts = {each.name: values(each.annotation) for each in members(kind)}
    needed = {each.name: parts.pop(each.name) for each in members(kind) if each.blank}
    return st.fixed_dictionaries(needed, optional=parts)


def fitting(limits):
    return [text for text in ODD if re.fullmatch(limits.pattern or ".+", text, re.ASCII)] or [None]


quickly = settings(
    derandomize=True, max_examples=150, deadline=None, suppress_health_check=list(HealthCheck)
)


@quickly
@given(values(CreatePresetRequest), st.sampled_from([H264, {}]))
def test_any_preset_is_refused_or_has_an_echo_that_is_accepted_unchanged(fields, base):
    fields["Video"] = base | fields.get("Video", H264) | ({"Codec": "H.264"} if base else {})
    fields["Audio"] = fields.get("Audio", AAC)
    try:
        made = preset(**fields)
    except ApiError as error:
        assert error_reply(error).status == 400
    else:
        again = preset(**examples.wire(made))
        assert (again, level_warning(again)) == (made, level_warning(made))


@quickly
@given(values(CreateJobRequest))
def test_any_job_is_refused_or_submitted(fields):
    outputs = [member() | each for each in fields.pop("Outputs", [])]
    playlists = [playlist("a") | each for each in fields.pop("Playlists", [])]
    inputs = fields.pop("Inputs", None) or [{"Key": "a"}]
    with suppress(ApiError):
        fields |= {"Input": None, "Inputs": inputs, "Output": None, "Playlists": playlists}
        assert job(*outputs, **fields).status == "Submitted"
