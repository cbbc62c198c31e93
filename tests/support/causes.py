"""`@pytest.mark.causes(code, ...)`: the test brings these errors about through the API.

A marked test fails unless each of its codes really came back while it ran, so the marks can be
trusted, and tests/test_catalogue.py needs only the collected marks, which every xdist worker has.
The two APIs' codes may clash, so MediaConvert's are written "mediaconvert:1010".
"""

import http.client
import re

import pytest

CLAIMED = pytest.StashKey[set]()

_DETAIL = re.compile(r"(\d{4}) [0-9a-f-]{36}: ")
_seen = set()


def watch(client):
    """Notes the job errors that a boto3 client reads."""

    def note(parsed, **_):
        for job in [parsed.get("Job", {}), *parsed.get("Jobs", [])]:
            for part in [*job.get("Outputs", []), *job.get("Playlists", [])]:
                if found := _DETAIL.match(part.get("StatusDetail", "")):
                    _seen.add(int(found[1]))
            codes = [job.get("ErrorCode"), *(each["Code"] for each in job.get("Warnings", []))]
            _seen.update(f"mediaconvert:{code}" for code in codes if code)

    client.meta.events.register("after-call", note)


def _claims(item):
    return {code for mark in item.iter_markers("causes") for code in mark.args}


def pytest_configure(config):
    config.addinivalue_line("markers", "causes(*codes): brings these errors about through the API")
    config.stash[CLAIMED] = set()


def pytest_itemcollected(item):
    item.config.stash[CLAIMED] |= _claims(item)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    claims = _claims(item)
    if not claims:
        return (yield)
    read_headers = http.client.HTTPResponse.begin

    def begin(response):
        read_headers(response)
        code = response.headers.get("x-amzn-ErrorType", "").partition(":")[0]
        _seen.update([code, f"mediaconvert:{code}"])

    _seen.clear()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(http.client.HTTPResponse, "begin", begin)
        result = yield
    assert claims <= _seen, f"the test claims {claims - _seen}, which the API never returned"
    return result
