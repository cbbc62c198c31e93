import configparser
import signal
import socket
import subprocess

import pytest

from tests.support import forks
from tests.support.service import PROGRAM, Service


def refusal(service):
    ended = subprocess.run(
        [PROGRAM, service.command], env=service.environ, capture_output=True, text=True, check=False
    )
    assert ended.returncode == 1
    assert "Traceback" not in ended.stderr
    return ended.stderr


def test_a_first_start_says_where_the_key_is_and_another_master_key_is_refused(start_service):
    service = start_service(wrapper=(), workers=0, access_key_id=None, secret_access_key=None)
    credentials = configparser.ConfigParser()
    credentials.read(path := service.data / "credentials")
    key = credentials["default"]
    client = service.client_for(key["aws_access_key_id"], key["aws_secret_access_key"])
    assert client.list_pipelines()["Pipelines"] == []
    assert service.stop() == 0
    assert str(path) in service.log and "reelastic sdk install" in service.log
    assert key["aws_secret_access_key"] not in service.log

    service.settings |= {"master_key": "not the key of the first start", "port": 0}
    assert "REELASTIC_MASTER_KEY" in refusal(service)


def test_a_port_that_is_taken_is_named_and_nothing_is_set_up(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        service = Service(tmp_path, port=taken.getsockname()[1])
        assert f"port {service.settings['port']}: Address already in use" in refusal(service)
    assert not service.data.exists()


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"workers": 0}, "REELASTIC_WORKERS"),
        ({"database_url": "postgresql://me:hush@127.0.0.1:0/x"}, "The database cannot be used"),
    ],
)
def test_a_worker_that_cannot_work_says_why(tmp_path, settings, words):
    message = refusal(Service(tmp_path, command="worker", **settings))
    assert words in message and "hush" not in message


def test_ctrl_c_during_the_start_ends_it_with_no_traceback():
    prelude = """
import signal, reelastic.cli.commands
signal.signal(signal.SIGINT, signal.default_int_handler)
reelastic.cli.commands.run = lambda _: signal.raise_signal(signal.SIGINT)
"""
    ended = forks.run("serve", prelude=prelude)
    assert (ended.returncode, ended.stderr) == (-signal.SIGINT, "")
