"""Databases that release 0.1.0 wrote, in `release_0_1/`, open whole.

Each `.sql` is the dump of a service that was killed with jobs at every stage, the last step of one
being half published. Its `.json` holds the master key, the secrets and what the API answered then.
"""

import json
import os
import sqlite3
from base64 import b64decode
from contextlib import closing
from pathlib import Path

import psycopg
import pytest
from botocore.exceptions import ClientError
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from reelastic.db.database import open_database
from reelastic.db.keys import list_keys
from reelastic.service import links
from reelastic.service.rights import may
from reelastic.settings import SettingError, Settings
from reelastic.spec.times import now_millis
from tests.support import media
from tests.support.faults import logged
from tests.support.receiver import Receiver
from tests.support.service import Service, eventually
from tests.support.workloads import LONG_SECONDS, RATE, SHORT_SECONDS, SIZE, heard, states, topic

DUMPS = Path(__file__).with_name("release_0_1")


@pytest.fixture(params=["sqlite", "postgresql"])
def old(request, tmp_path):
    """A service that is ready to start on the old data, its receiver, and the old facts."""
    facts = json.loads((DUMPS / f"{request.param}.json").read_text())
    dump = (DUMPS / f"{request.param}.sql").read_text()
    url = request.getfixturevalue("postgres_url") if request.param == "postgresql" else None
    with Receiver() as app:
        topics = {topic("app"): app.url}
        service = Service(
            tmp_path, workers=1, database_url=url, topics=topics, retention_days=100_000
        )
        for name, seconds in (("short", SHORT_SECONDS), ("long", LONG_SECONDS)):
            media.make_clip(
                service.bucket("in") / f"{name}.mp4",
                seconds,
                size=SIZE,
                rate=RATE,
                sample_rate=22050,
                layout="mono",
            )
        (service.data / "master.key").write_text(facts["master_key"])
        for name, content in facts["published"].items():
            path = service.bucket("out/publishing") / name
            path.write_bytes(b64decode(content))
            try:
                os.setxattr(
                    path, "user.reelastic.writer", facts["jobs"]["publishing"]["Id"].encode()
                )
            except (OSError, AttributeError):
                pytest.skip("needs extended attributes, by which a file names its writer")
        if url:
            with psycopg.connect(url) as connection:
                connection.execute(dump)
        else:
            with closing(sqlite3.connect(service.data / "reelastic.db")) as connection:
                connection.executescript(dump)
        with closing(service):
            yield service, app, facts
        print(service.log)


def decrypted_frames(service, job, key, tmp_path):
    vector = b64decode(job["Output"]["Encryption"]["InitializationVector"])
    stored = (service.bucket("out") / job["OutputKeyPrefix"] / "a.mp4").read_bytes()
    plain = Cipher(algorithms.AES(key), modes.CTR(vector)).decryptor().update(stored)
    (tmp_path / "plain.mp4").write_bytes(plain)
    return media.decode(tmp_path / "plain.mp4").numbers


def test_everything_that_the_first_release_stored_carries_over(old, tmp_path):
    service, app, facts = old
    before, pipelines = facts["jobs"], facts["pipelines"]
    ids = {name: job["Id"] for name, job in before.items()}
    client = service.start().client

    for name in ("complete", "error", "canceled", "queued", "urgent"):
        assert service.job(ids[name]) == before[name]
    for pipeline in pipelines.values():
        assert client.read_pipeline(Id=pipeline["Id"])["Pipeline"] == pipeline
    assert client.read_preset(Id=facts["preset"]["Id"])["Preset"] == facts["preset"]
    assert client.create_job(**facts["repeat"])["Job"] == before["complete"]

    limited, revoked = (
        service.client_for(*facts["access_keys"][k]) for k in ("limited", "revoked")
    )
    assert limited.read_job(Id=ids["complete"])["Job"] == before["complete"]
    with pytest.raises(ClientError, match="ResourceNotFound"):
        limited.read_job(Id=ids["error"])
    with pytest.raises(ClientError, match="MissingAuthenticationToken"):
        revoked.read_job(Id=ids["complete"])

    assert service.wait(ids["stopping"])["Status"] == "Canceled"
    client.update_pipeline_status(Id=pipelines["paused"]["Id"], Status="Active")
    after = {name: service.wait(ids[name]) for name in ids}
    for name, seconds in (("starting", 1), ("encoding", LONG_SECONDS), ("queued", 1)):
        assert after[name]["Status"] == "Complete", after[name]
        made = media.decode(service.bucket("out") / name / "a.mp4")
        assert made.numbers == list(range(seconds * RATE))
    started = [each["job_id"] for each in logged(service, "Job started")]
    assert started.index(ids["urgent"]) < started.index(ids["queued"])
    given = bytes.fromhex(facts["plain_key"])
    assert decrypted_frames(service, after["urgent"], given, tmp_path) == list(range(RATE))

    # Its key was only in the workflow's record, and a file was already published under it.
    published = after["publishing"]
    assert published["Status"] == "Complete", published
    arn, wrapped = pipelines["main"]["AwsKmsKeyArn"], published["Output"]["Encryption"]["Key"]
    assert wrapped in (DUMPS / "sqlite.sql").read_text() + (DUMPS / "postgresql.sql").read_text()
    key = bytes.fromhex(service.cli("kms", "unwrap", "--key-arn", arn, wrapped))
    assert decrypted_frames(service, published, key, tmp_path) == list(range(RATE))
    assert media.decode(service.bucket("out") / "publishing/all.m3u8").numbers == list(range(RATE))

    for name in ("complete", "publishing"):
        eventually(lambda name=name: states(app, ids[name]) == ["PROGRESSING", "COMPLETED"])
    assert {heard(app, ids[name])[0][1] for name in ("complete", "publishing")} == set(
        facts["message_ids"]
    )
    assert f"ERROR of job {ids['error']}\n  1 failed, given up" in service.cli(
        "notifications", "list"
    )
    assert [record for record in service.records if record["level"] == "error"] == []


def test_the_first_release_must_have_stopped_and_none_of_its_keys_gains_links(tmp_path):
    facts = json.loads((DUMPS / "sqlite.json").read_text())
    (tmp_path / "master.key").write_text(facts["master_key"])
    with closing(sqlite3.connect(tmp_path / "reelastic.db")) as connection:
        connection.executescript((DUMPS / "sqlite.sql").read_text())
        connection.executescript(f"UPDATE workers SET id = 'old', seen_at = {now_millis()}")
    settings = Settings(data=tmp_path, takeover_seconds=3600)
    with pytest.raises(SettingError, match="Stop all its processes"):
        open_database(settings)
    (tmp_path / "workers").mkdir()
    (tmp_path / "workers/old").touch()  # as a kill leaves it, with no lock
    with closing(open_database(settings)) as database, database.reading() as reading:
        stored = list_keys(reading)
    assert [may(key, "mediaconvert:CreateJob") for key in stored] == [False, True]
    assert not any(may(key, action) for key in stored for action in links.ACTIONS.values())
