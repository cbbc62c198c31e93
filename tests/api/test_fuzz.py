"""No request, however odd, gets a 500."""

import json
from urllib.parse import quote

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from reelastic.frontends.elastictranscoder.api_errors import API_ERRORS
from reelastic.frontends.elastictranscoder.wire.operations import OPERATIONS
from tests.api.requests import valid_requests
from tests.support.installation import GENERIC_720P, PIPELINE, job_fields
from tests.support.service import Service
from tests.support.wire import V, call, send, sign

quick = settings(
    max_examples=150,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)

WORDS = [
    "",
    ".",
    "..",
    "/",
    "auto",
    "0",
    "00",
    "1.",
    "99999",
    "0x0",
    "true",
    "\0",
    "\ud800",
    "\u0661",
]
WORDS += ["{count}", "{x}", "%s", "'", "a" * 300, "ts", "gif", "vp9", "HLSv4", GENERIC_720P]
texts = st.sampled_from(WORDS) | st.text(max_size=6)
values = texts | st.sampled_from([None, True, 1, 1e300, [], {}, [None], [{}], [[]], {"": ""}])
header_texts = st.text(
    st.characters(min_codepoint=32, max_codepoint=255, exclude_characters="\x7f")
)


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def target(request, tmp_path_factory):
    url = None
    if request.param == "postgresql":
        from tests.support.postgres import new_database

        url = new_database(request.getfixturevalue("postgres_server_url"))
    service = Service(tmp_path_factory.mktemp("fuzz"), workers=0, database_url=url)
    try:
        yield service.start()
    finally:
        service.close()


@pytest.fixture(scope="module")
def seeds(target):
    pipeline = target.pipeline(AwsKmsKeyArn="arn:aws:kms:us-east-1:000000000000:key/k")
    grant = {"GranteeType": "Group", "Grantee": "AllUsers", "Access": ["Read"]}
    config = {"Bucket": "out", "StorageClass": "Standard", "Permissions": [grant]}
    configs = {"OutputBucket": None, "ContentConfig": config, "ThumbnailConfig": config}
    segmented = {
        "Key": "hls/a",
        "PresetId": "1351620000001-200010",
        "SegmentDuration": "6",
        "ThumbnailPattern": "{count}",
        "Watermarks": [{"PresetWatermarkId": "TopLeft", "InputKey": "logo.png"}],
        "Captions": {"CaptionFormats": [{"Format": "webvtt", "Pattern": "hls/{language}"}]},
    }
    job = job_fields(
        pipeline,
        Input={"Key": "in.mp4", "TimeSpan": {"StartTime": "1", "Duration": "0:02.5"}},
        Output=segmented,
        Playlists=[{"Name": "hls/all", "Format": "HLSv3", "OutputKeys": ["hls/a"]}],
        UserMetadata={"reelastic:priority": "1", "reelastic:poster": "poster.jpg"},
    )
    rich = [
        ("POST", f"{V}/jobs", job),
        ("POST", f"{V}/pipelines", PIPELINE | configs),
        ("POST", f"{V}/presets", target.client.read_preset(Id=GENERIC_720P)["Preset"]),
    ]
    assert [call(target, *each).status for each in rich] == [201] * 3
    return rich * 3 + [each for each in valid_requests(target, pipeline).values() if each[2]]


def check(answer):
    assert answer.status < 500, answer.body
    if answer.status >= 400:
        assert API_ERRORS[answer.error[1]].status == answer.status
        assert all(answer.json.values())


def places(node):
    """Every (container, key) in a JSON value."""
    for key in range(len(node)) if isinstance(node, list) else node:
        yield node, key
        if isinstance(node[key], list | dict):
            yield from places(node[key])


@quick
@given(st.data())
def test_changed_members(target, seeds, data):
    method, path, body = data.draw(st.sampled_from(seeds))
    body = json.loads(json.dumps(body))
    for container, key in data.draw(st.lists(st.sampled_from(list(places(body))), max_size=2)):
        container[key] = data.draw(values)
    check(call(target, method, path, body))


@settings(quick, max_examples=50)
@given(st.data(), st.binary(max_size=3))
def test_changed_bytes(target, seeds, data, noise):
    method, path, body = data.draw(st.sampled_from(seeds))
    text = json.dumps(body).encode()
    start = data.draw(st.integers(0, len(text)))
    check(call(target, method, path, text[:start] + noise + text[start + 1 :]))


@settings(quick, max_examples=80)
@given(st.sampled_from(list(OPERATIONS.values())), texts, texts)
def test_odd_paths_and_queries(target, operation, member, value):
    member, value = (quote(each, safe="", errors="surrogatepass") for each in (member, value))
    path = operation.path.format(Id=member, PipelineId=member, Status=member)
    names = ("Ascending", "Force", "PageToken")
    check(call(target, operation.method, f"{path}?{'&'.join(f'{n}={value}' for n in names)}"))


@settings(quick, max_examples=80)
@given(st.sampled_from(["Authorization", "X-Amz-Date"]), st.integers(0, 160), header_texts, texts)
def test_odd_signatures(target, header, position, noise, credential):
    url = f"{target.url}{V}/presets"
    headers = sign(url, "GET")
    old = headers[header]
    headers[header] = old[: position % len(old)] + noise + old[position % len(old) + 1 :]
    check(send(url, headers=headers))
    check(send(f"{target.url}/metrics", headers={"Authorization": f"Basic {noise}"}))
    credential = quote(credential, errors="surrogatepass")
    query = f"Credential={credential}/20270101/r/s/aws4_request&Signature=s&SignedHeaders=host"
    check(send(f"{url}?{query}&Algorithm=AWS4-HMAC-SHA256&Date=20270101T000000Z"))
