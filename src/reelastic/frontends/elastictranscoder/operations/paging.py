"""Pages of a list. A page's token is the ID of its last item."""

from typing import TypeVar

from reelastic.db.paging import Window
from reelastic.frontends.elastictranscoder.wire.job import Job
from reelastic.frontends.elastictranscoder.wire.messages import ListRequest
from reelastic.frontends.elastictranscoder.wire.pipeline import Pipeline
from reelastic.frontends.elastictranscoder.wire.preset import Preset

PAGE_SIZE = 50

Item = TypeVar("Item", Job, Pipeline, Preset)


def window(request: ListRequest) -> Window:
    """One more than a page, to tell whether another follows."""
    return Window(PAGE_SIZE + 1, request.ascending == "true", request.page_token)


def page(items: list[Item]) -> tuple[list[Item], str | None]:
    return items[:PAGE_SIZE], items[PAGE_SIZE - 1].id if len(items) > PAGE_SIZE else None
