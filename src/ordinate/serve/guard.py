"""What a request must pass before its body is parsed: its token and its size."""

import secrets
from dataclasses import dataclass

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_OPEN = {"/", "/health", "/docs", "/openapi.json"}
"""These say nothing of the model."""


@dataclass(frozen=True)
class Guard:
    app: ASGIApp
    token: str | None
    most_bytes: int

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        headers = Headers(scope=scope)
        received = 0
        too_large = f"A request may have at most {self.most_bytes:,} bytes. "
        too_large += "Send fewer rows at once."

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > self.most_bytes:
                raise HTTPException(413, too_large)
            return message

        if scope["path"] not in _OPEN and not self._authorised(headers):
            needs = "Send the server's token in the header `Authorization: Bearer TOKEN`."
            refusal = JSONResponse({"detail": needs}, 401, {"WWW-Authenticate": "Bearer"})
            return await refusal(scope, receive, send)
        if int(headers.get("content-length", 0)) > self.most_bytes:
            return await JSONResponse({"detail": too_large}, 413)(scope, receive, send)
        return await self.app(scope, counted, send)

    def _authorised(self, headers: Headers) -> bool:
        scheme, _, given = headers.get("authorization", "").partition(" ")
        return self.token is None or (
            scheme.lower() == "bearer"
            and secrets.compare_digest(given.encode(), self.token.encode())
        )
