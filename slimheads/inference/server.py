"""Answers over HTTP. A request's body is the input itself, never the name of one."""

import secrets
from collections.abc import Callable
from typing import Any

import anyio
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from slimheads.support.errors import UserError
from slimheads.support.parallel import cores

MOST_PICTURE_BYTES, MOST_TEXT_BYTES = 64_000_000, 1_000_000
_BODY_SECONDS = 30
_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")


def application(answer: Callable[[bytes], dict[str, Any]], most_bytes: int, host: str, token: str | None) -> Starlette:
    """`answer` runs on several threads at once. It raises UserError, or gives an `error`, for a bad input."""
    threads = anyio.CapacityLimiter(cores())

    def admit(request: Request) -> None:
        if token:
            given = request.headers.get("authorization", "")
            if not secrets.compare_digest(given.encode("latin-1"), f"Bearer {token}".encode()):
                raise HTTPException(
                    401, "send the header 'Authorization: Bearer TOKEN'", {"WWW-Authenticate": "Bearer"}
                )
        # A web page can reach loopback through the user's browser, under a name of its own.
        elif request.url.hostname not in (host, *_LOOPBACK_NAMES):
            raise HTTPException(403, f"address this server as {host}")

    async def health(request: Request) -> Response:
        admit(request)
        return JSONResponse({"status": "ok"})

    async def predict(request: Request) -> Response:
        admit(request)
        body = await _body(request, most_bytes)
        try:
            line = await anyio.to_thread.run_sync(answer, body, limiter=threads)
        except UserError as error:
            raise HTTPException(400, str(error)) from None
        return JSONResponse(line, 400 if line.get("error") else 200)

    async def refusal(_: Request, error: Any) -> Response:
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)

    routes = [Route("/health", health), Route("/predict", predict, methods=["POST"])]
    return Starlette(routes=routes, exception_handlers={HTTPException: refusal})


async def _body(request: Request, most: int) -> bytes:
    too_large = HTTPException(413, f"the body is over the limit of {most:,} bytes")
    if int(request.headers.get("content-length", 0)) > most:
        raise too_large
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise HTTPException(415, "send the input itself as the body, not in a form")
    chunks, size = [], 0
    try:
        with anyio.fail_after(_BODY_SECONDS):
            async for chunk in request.stream():
                chunks.append(chunk)
                if (size := size + len(chunk)) > most:
                    raise too_large
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, f"the body did not arrive within {_BODY_SECONDS} seconds") from None
    return b"".join(chunks)
