"""The pages on presets."""

from starlette.responses import Response

from reelastic.console.visit import Visit
from reelastic.frontends.elastictranscoder.operations import presets
from reelastic.frontends.elastictranscoder.rules.requests import check_request
from reelastic.frontends.elastictranscoder.wire.messages import IdRequest, ListRequest
from reelastic.frontends.elastictranscoder.wire.preset import Preset

_PAGES_AT_ONCE = 4  # of the API's; the system presets alone fill more than one


def some_presets(visit: Visit, after: str | None = None) -> tuple[list[Preset], str | None]:
    """The newest first, with the token for those that follow."""
    found: list[Preset] = []
    for _ in range(_PAGES_AT_ONCE):
        request = check_request(ListRequest, {"PageToken": after})
        page = presets.list_presets(visit.context, visit.key, request)
        found += page.presets
        if not (after := page.next_page_token):
            break
    return found, after


def index(visit: Visit) -> Response:
    found, after = some_presets(visit, visit.query("after"))
    return visit.page("presets", presets=found, after=after)


def show(visit: Visit) -> Response:
    reply = presets.read_preset(visit.context, visit.key, IdRequest(id=visit.id))
    return visit.page("preset", preset=reply.preset)
