import re
import subprocess
from pathlib import Path

import pytest

from tests.support.media import decode
from tests.support.service import PROGRAM

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```\w*\n(.*?)^```", re.MULTILINE | re.DOTALL)


def prose(page):
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_the_first_job_runs_as_written(start_service):
    service = start_service(
        wrapper=(), data="reelastic-data", access_key_id=None, secret_access_key=None
    )
    blocks = BLOCK.findall((ROOT / "README.md").read_text(encoding="utf-8"))
    [script] = [block for block in blocks if "create_job" in block]
    activate = service.folder / ".venv/bin/activate"
    activate.parent.mkdir(parents=True)
    activate.write_text(f'PATH="{PROGRAM.parent}:$PATH"')

    printed = subprocess.check_output(
        ["bash", "-ec", script], cwd=service.folder, env=service.environ, text=True
    )

    assert printed.splitlines()[-1] == "Complete"
    assert decode(service.folder / "reelastic-data/buckets/out/small.mp4").size == (640, 360)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_relative_link_resolves(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.is_file(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\]\(docs/([^)#]+\.md)", prose(ROOT / "README.md")))
    assert listed == {page.name for page in ROOT.glob("docs/*.md")}
