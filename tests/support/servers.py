"""Fixtures for real servers on loopback. Each starts when a test first asks for it."""

import functools
import json
import signal
import sys
from uuid import uuid4

import pytest

from reelastic.settings import Settings
from tests.support.ceph import ACCOUNT, KEY, SECRET, USER, start_ceph
from tests.support.daemons import free_port, shared


class Aws:
    """A server that speaks AWS's protocols. Tests share it: make buckets and the like anew."""

    def __init__(self, url):
        self.url = url
        self.env = {
            "AWS_ENDPOINT_URL": url,
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        self.client = functools.cache(self._client)

    def _client(self, service, region="us-east-1"):
        import boto3
        from botocore.config import Config

        return boto3.client(
            service,
            region,
            endpoint_url=self.url,
            aws_access_key_id=KEY,
            aws_secret_access_key=SECRET,
            config=Config(request_checksum_calculation="when_required"),
        )

    def bucket(self, region="us-east-1"):
        """The name of a new bucket."""
        name = f"test-{uuid4().hex}"
        place = {"CreateBucketConfiguration": {"LocationConstraint": region}}
        self.client("s3", region).create_bucket(
            Bucket=name, **place if region != "us-east-1" else {}
        )
        return name

    def read(self, bucket, key):
        return self.client("s3").get_object(Bucket=bucket, Key=key)["Body"].read()

    def write(self, bucket, key, body):
        self.client("s3").put_object(Bucket=bucket, Key=key, Body=body)

    def keys(self, bucket):
        pages = self.client("s3").get_paginator("list_objects_v2").paginate(Bucket=bucket)
        return [item["Key"] for page in pages for item in page.get("Contents", [])]

    def open_uploads(self, bucket):
        return self.client("s3").list_multipart_uploads(Bucket=bucket).get("Uploads", [])

    def role(self, allow=("s3:*",), deny=(), trusts=USER):
        """The ARN of a new role. Ceph enforces its policies; moto does not."""

        def policy(*statements):
            document = {"Version": "2012-10-17", "Statement": statements}
            return json.dumps(document, separators=(",", ":"))  # Ceph misreads encoded spaces

        name = uuid4().hex
        principal = {"AWS": [f"arn:aws:iam::{ACCOUNT}:user/{trusts}"]}
        trust = policy({"Effect": "Allow", "Principal": principal, "Action": ["sts:AssumeRole"]})
        rights = [
            {"Effect": effect, "Action": list(actions), "Resource": "arn:aws:s3:::*"}
            for effect, actions in (("Allow", allow), ("Deny", deny))
            if actions
        ]
        iam = self.client("iam")
        arn = iam.create_role(RoleName=name, AssumeRolePolicyDocument=trust)["Role"]["Arn"]
        iam.put_role_policy(RoleName=name, PolicyName="rights", PolicyDocument=policy(*rights))
        return arn


@pytest.fixture(scope="session")
def ceph(tmp_path_factory):
    """A real S3 server with STS: `start_service(storage="s3", env=ceph.env)`, and `ceph.role()`."""
    with shared(tmp_path_factory, "ceph", start_ceph) as url:
        yield Aws(url)


@pytest.fixture(scope="session")
def moto(tmp_path_factory):
    """SNS, SQS, KMS, STS, and the parts of S3 that Ceph lacks: encryption and regions."""

    def start(daemons):
        port = free_port()
        daemons.spawn(sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port))
        daemons.wait_for(port)
        return f"http://127.0.0.1:{port}"

    with shared(tmp_path_factory, "moto", start) as url:
        yield Aws(url)


@functools.cache
def _model_loader(data_path):
    from botocore.loaders import create_loader

    return create_loader(data_path)


@pytest.fixture
def reach(monkeypatch):
    """Points this process's AWS clients at a server, and gives settings for S3."""
    from reelastic import aws

    # Each new session would read the services' models again.
    monkeypatch.setattr("botocore.session.create_loader", _model_loader)

    def reach(server, **settings):
        monkeypatch.setenv("AWS_ENDPOINT_URL", server.url)
        forget()
        return Settings(**{"storage": "s3", "kms": "aws", "retry_seconds": 30} | settings)

    def forget():
        aws._client.cache_clear()
        aws._session.cache_clear()

    yield reach
    forget()


@pytest.fixture(scope="session")
def postgres_server_url(tmp_path_factory):
    from tests.support.postgres import Postgres

    def start(daemons):
        return Postgres(daemons).start().url

    with shared(tmp_path_factory, "postgres", start, signal.SIGQUIT) as url:
        yield url


@pytest.fixture
def postgres_url(postgres_server_url):
    """An empty database on a shared server."""
    from tests.support.postgres import new_database

    return new_database(postgres_server_url)


@pytest.fixture
def postgres():
    """A server for this test alone, which it may `stop()`, `start()` and `restart()`."""
    from tests.support.postgres import own_postgres

    with own_postgres() as server:
        yield server
