"""Finding jobs by a part of an input's address, which no index can do."""

import re
import time
from collections.abc import Collection
from unicodedata import normalize

from sqlalchemy import Connection, exists, or_, select

from reelastic.db.jobs import find_jobs
from reelastic.db.paging import Window, within
from reelastic.db.tables import job_inputs, jobs
from reelastic.spec.result import JobRecord

STRETCH = 50_000  # jobs that one statement passes over
SECONDS = 2

_ID = job_inputs.c.job_id


def search_jobs(
    connection: Connection,
    window: Window,
    text: str,
    frontends: Collection[str],
    queue_ids: Collection[str] | None = None,
    status: str | None = None,
    other_spelling: str = "",
) -> tuple[list[JobRecord], str | None]:
    """The jobs, and the ID after which to go on if time ran out before the window was full.

    Neither the case of ASCII letters counts, nor whether accents are composed.
    """
    texts = (re.sub("[!%_]", r"!\g<0>", each) for each in (text, other_spelling or text))
    addresses = job_inputs.c.addresses
    like = addresses.like if connection.dialect.name == "sqlite" else addresses.ilike
    forms = {form for t in texts for form in (t, normalize("NFC", t), normalize("NFD", t))}
    # The `|| ''` makes the database look up each match, and not walk an index of all jobs.
    wanted = exists().where(jobs.c.id == _ID, jobs.c.frontend.concat("").in_(frontends))
    if status:
        wanted = wanted.where(jobs.c.status.concat("") == status)
    if queue_ids is not None:
        wanted = wanted.where(jobs.c.queue_id.concat("").in_(queue_ids))
    matching = select(_ID).where(or_(*(like(f"%{each}%", escape="!") for each in forms)), wanted)

    ids: list[str] = []
    deadline, after = time.monotonic() + SECONDS, window.after
    while True:
        rest = window._replace(size=window.size - len(ids), after=after)
        after = connection.scalar(within(rest, select(_ID), _ID).limit(1).offset(STRETCH - 1))
        stretch = matching
        if after is not None:
            stretch = matching.where(_ID.op("<=" if window.ascending else ">=")(after))
        ids += connection.scalars(within(rest, stretch, _ID))
        if after is None or len(ids) == window.size or time.monotonic() > deadline:
            found = find_jobs(connection, ids)
            resume = None if len(ids) == window.size else after
            return [found[id] for id in ids if id in found], resume
