"""`reelastic presets`, `reelastic errors`, and what all commands share."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from reelastic.cli.commands import COMMANDS
from reelastic.cli.main import main
from reelastic.frontends.elastictranscoder.api_errors import API_ERRORS
from reelastic.frontends.elastictranscoder.errors import JOB_ERRORS
from reelastic.refusals import Refusal


@pytest.fixture
def run(monkeypatch, capsys):
    """Gives the output, or the message with which the command ended."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["reelastic", *arguments])
        monkeypatch.setattr("signal.signal", lambda *_: None)  # Ctrl-C stays pytest's
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code or capsys.readouterr().out

    return run


def test_presets_lists_them_and_shows_one(run):
    assert run("presets").count("1351620000001-") == 62
    shown = json.loads(run("presets", "generic 720p"))
    assert shown["Video"]["BitRate"] == "2400"
    assert "Resolution" not in shown["Video"]


def test_errors_lists_every_code(run):
    listed = {line.split()[0] for line in run("errors").splitlines()}
    assert listed >= {*API_ERRORS, *map(str, JOB_ERRORS)}
    assert len(JOB_ERRORS) == 47
    assert {each for entry in API_ERRORS.values() for each in entry.refusals} == set(Refusal)


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("3002", ["Output Already Exists", "reelastic:overwrite", "Retry:   No"]),
        ("4102 0b5e: pasted from a job", ["Save it as UTF-8"]),
        ("throttling", ["ThrottlingException", "HTTP 429", "Retry:   Yes"]),
        ("An error occurred (ThrottlingException) when calling", ["HTTP 429"]),
        ("6006", ["Error events"]),
    ],
)
def test_errors_explains_one(run, code, words):
    text = run("errors", code)
    assert [word for word in words if word not in text] == []


def test_the_errors_page_is_current(run):
    page = Path(__file__).parents[2] / "docs/errors.md"
    assert page.read_text() == run("errors", "--markdown"), "write the page again with --markdown"


def test_mistakes_end_in_one_line(run, monkeypatch, tmp_path):
    assert run("errors", "42") == "Error: There is no error '42'. `reelastic errors` lists them."
    for endpoint in ("host:1", "http://[x", "http://host:port"):
        refusal = run("sdk", "install", "--dir", str(tmp_path), "--endpoint", endpoint)
        assert refusal.startswith("Error: The endpoint must be")
    assert run("sdk", "install", "--dir", os.devnull).endswith(": Not a directory")
    (tmp_path / "reelastic.db").write_text("something else entirely")
    assert run("keys", "list", "--data", str(tmp_path)).endswith("file is not a database")
    monkeypatch.setenv("REELASTIC_PORT", "http")
    assert run("presets").startswith("Error: REELASTIC_PORT")


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help(run, command):
    assert "Usage" in run(command, "--help")


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "reelastic", "--help"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    modules = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "typer" in modules
    assert not modules & {"av", "botocore", "dbos", "numpy", "sqlalchemy"}
