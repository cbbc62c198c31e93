import gzip
import json

import pytest

from reelastic.frontends.elastictranscoder.sdk.files import model_files
from tests.support.sdk import old_sdk

OURS = model_files("http://127.0.0.1:0")


@pytest.fixture(scope="module")
def original():
    return old_sdk() / "botocore/data/elastictranscoder/2012-09-25"


def facts(model):
    """Everything that the model says, by path, whatever its shapes are called."""

    def walk(path, reference):
        shape = model["shapes"][reference["shape"]]
        for key in ("type", "min", "max", "pattern", "error", "exception", "fault"):
            yield path, key, str(shape.get(key))
        yield path, "required", str(sorted(shape.get("required", [])))
        yield path, "location", (reference.get("location"), reference.get("locationName"))
        children = {key: shape[key] for key in ("member", "key", "value") if key in shape}
        for name, child in (children | shape.get("members", {})).items():
            yield from walk(f"{path}.{name}", child)

    for name, operation in model["operations"].items():
        yield name, "http", str(sorted(({"responseCode": 200} | operation["http"]).items()))
        yield from walk(f"{name}.input", operation["input"])
        yield from walk(f"{name}.output", operation["output"])
        for error in operation["errors"]:
            yield from walk(f"{name}.{error['shape']}", error)


def test_the_model_is_the_originals_with_force_and_progress(original):
    old = json.loads(gzip.decompress((original / "service-2.json.gz").read_bytes()))
    theirs, ours = set(facts(old)), set(facts(OURS["service-2"]))
    assert theirs - ours == set()
    assert {path.rpartition(".")[2] for path, _, _ in ours - theirs} == {
        *("Force", "Progress", "Percent", "RemainingMillis")
    }
    assert OURS["service-2"]["metadata"] == old["metadata"]


@pytest.mark.parametrize("name", ["paginators-1", "waiters-2"])
def test_paginators_and_waiter_are_the_originals(original, name):
    assert OURS[name] == json.loads((original / f"{name}.json").read_text())
