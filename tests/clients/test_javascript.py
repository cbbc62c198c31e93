import pytest

from tests.clients.page import examples
from tests.support.media import decode
from tests.support.service import FINAL


@pytest.fixture
def trigger(node, tmp_path):
    """Runs the unchanged v2 application."""
    (tmp_path / "endpoint.js").write_text(examples("js")[0])
    options = "--require ./endpoint.js"
    return lambda *arguments: node("upload-trigger.js", *arguments, NODE_OPTIONS=options)


@pytest.mark.causes(3002)
def test_each_object_appears_once_and_whole_and_a_second_trigger_fails(trigger, service, place):
    key = place.upload("uploads/my clip+1.mov")
    submitted = trigger(place.id, key)
    assert (submitted["Status"], submitted["Output"]["Rotate"]) == ("Submitted", None)

    seen = set()

    def watching(job):
        for name in place.written():
            stat = (place.outputs / name).stat()
            seen.add((name, stat.st_ino, stat.st_size, stat.st_mtime_ns))
        return job["Status"] in FINAL

    assert service.wait(submitted["Id"], watching)["Status"] == "Complete"
    duplicate = service.wait(trigger(place.id, key)["Id"], watching)
    assert [output["StatusDetail"][:5] for output in duplicate["Outputs"]] == ["3002 "] * 3
    names = sorted(name for name, *_ in seen)
    assert names == ["clip/1080p.mp4", "clip/720p.mp4", "clip/web.mp4"]
    assert [len(decode(place.outputs / name).frames) for name in names] == [132] * 3


def test_v2_parses_an_error(trigger):
    error = trigger("1500000000000-absent", "key")
    assert error == {"code": "ResourceNotFoundException", "status": 404}


def test_v3_runs_a_job_and_parses_an_error(node, place):
    result = node("v3.js", place.id, place.upload("in.mp4"))
    assert (result["job"]["Status"], result["job"]["Output"]["Duration"]) == ("Complete", 5)
    assert decode(place.outputs / "out.mp3").level(440) > 0.2
    assert result["typed"]
    assert result["message"].startswith("The specified job was not found")
