"""A search goes by stretches, on each kind of database."""

import pytest

from reelastic.db import search
from reelastic.frontends.mediaconvert.operations.jobs import search_jobs
from reelastic.frontends.mediaconvert.operations.submission import create_jobs
from reelastic.service.api import Request
from tests.support.installation import ADMIN, context, empty_settings  # noqa: F401
from tests.support.mediaconvert import job_settings
from tests.support.service import ROLE


@pytest.mark.parametrize("seconds", [60, 0], ids=["in time", "out of time"])
def test_no_job_is_missed_or_repeated(context, monkeypatch, seconds):  # noqa: F811
    monkeypatch.setattr(search, "STRETCH", 3)
    monkeypatch.setattr(search, "SECONDS", seconds)
    keys = ["Hit" if n in (0, 2, 3, 4, 5, 15, 16) else "miss" for n in range(18)]
    requests = [Request(ADMIN, {"role": ROLE, "settings": job_settings(k)}, {}) for k in keys]
    ids = [reply["job"]["id"] for reply in create_jobs(context, requests)]
    hits = [id for id, key in zip(ids, keys, strict=True) if key == "Hit"]
    for order, expected in (("ASCENDING", hits), ("DESCENDING", hits[::-1])):
        query = {"inputFile": "hIT", "maxResults": 2, "order": order, "status": "SUBMITTED"}
        pages = [search_jobs(context, Request(ADMIN, query, {}))]
        while token := pages[-1].get("nextToken"):
            pages.append(search_jobs(context, Request(ADMIN, query | {"nextToken": token}, {})))
        assert [job["id"] for page in pages for job in page["jobs"]] == expected
        assert all(page["jobs"] for page in pages) == bool(seconds)
