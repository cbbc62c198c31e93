"""One HTTP request, and what becomes known about it on its way."""

from urllib.parse import parse_qsl
from uuid import uuid4

from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope

from reelastic.refusals import ApiError, Refusal


class Call:
    def __init__(self, scope: Scope, receive: Receive) -> None:
        self.id = str(uuid4())
        self.method: str = scope["method"]
        # Still escaped: that is how it was signed, and an escaped slash is part of an ID.
        self.path: str = scope["raw_path"].decode("latin-1")
        query: str = scope["query_string"].decode("latin-1")
        self.query = parse_qsl(query, keep_blank_values=True) if query else []
        self.headers: dict[str, str] = {}
        for raw_name, raw_value in scope["headers"]:
            name, value = raw_name.decode("latin-1"), raw_value.decode("latin-1")
            self.headers[name] = f"{self.headers[name]},{value}" if name in self.headers else value
        self.operation: str | None = None
        self.about: dict[str, str] = {}  # for the log
        self._receive = receive

    async def body(self, maximum: int) -> bytes:
        if int(self.headers.get("content-length", 0)) > maximum:
            raise ApiError(Refusal.TOO_LARGE, maximum=maximum)
        body = bytearray()
        while True:
            message = await self._receive()
            if message["type"] == "http.disconnect":
                raise ClientDisconnect
            body += message.get("body", b"")
            if len(body) > maximum:
                raise ApiError(Refusal.TOO_LARGE, maximum=maximum)
            if not message.get("more_body"):
                return bytes(body)
