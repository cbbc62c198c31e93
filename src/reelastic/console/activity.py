"""The pages on workers and undelivered notifications."""

from starlette.responses import Response

from reelastic.console.visit import Visit, redirect
from reelastic.service import activity

_MOST_MESSAGES = 100


def workers(visit: Visit) -> Response:
    return visit.page("workers", workers=activity.list_workers(visit.context, visit.key))


def notifications(visit: Visit) -> Response:
    messages = activity.list_undelivered(visit.context, visit.key, _MOST_MESSAGES + 1)
    more = len(messages) > _MOST_MESSAGES
    return visit.page("notifications", messages=messages[:_MOST_MESSAGES], more=more)


def resend(visit: Visit) -> Response:
    activity.resend(visit.context, visit.key, visit.fields("message") or None)
    return redirect("/notifications", notice="resent")
