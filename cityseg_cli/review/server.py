"""Serving one page and its actions to the user's own browser, and to nobody else."""

import asyncio
import json
import secrets
import socket
import threading
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, Self

from aiohttp import web
from pydantic import ValidationError

from cityseg_cli.errors import CitysegError, explained

LOOPBACK = "127.0.0.1"
Action = Callable[[bytes, Callable[[float], None]], dict[str, Any]]  # of a request's body, and whom to tell of progress
_POLICY = (
    "default-src 'none'; img-src data:; connect-src 'self'; style-src 'nonce-{0}'; script-src 'nonce-{0}'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_HEADERS = {"Cache-Control": "no-store", "Referrer-Policy": "same-origin", "X-Content-Type-Options": "nosniff"}


def listening_socket(port: int) -> socket.socket:
    """Port 0 is any free one."""
    with explained(f"Port {port}", "Choose another with --port, or leave that out."):
        return socket.create_server((LOOPBACK, port))


class ReviewServer:
    """It runs in a thread of its own until it is closed. `page` makes the HTML, given the nonce of its scripts."""

    def __init__(self, listener: socket.socket, page: Callable[[str], str], actions: Mapping[str, Action]) -> None:
        self._page, self._actions = page, actions
        self._token, self._tickets = secrets.token_urlsafe(24), set[str]()
        self._address = f"http://{LOOPBACK}:{listener.getsockname()[1]}/"
        self.url = f"{self._address}?token={self._token}"
        application = web.Application(middlewares=[self._guard])
        application.add_routes([web.get("/", self._show), *(web.post(f"/{name}", self._act) for name in actions)])
        self._loop, self._runner = (
            asyncio.new_event_loop(),
            web.AppRunner(application, access_log=None, shutdown_timeout=1),
        )
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._start(listener), self._loop).result()

    def url_for_one_use(self) -> str:
        """For starting a browser, whose command line every user of the machine can read."""
        self._tickets.add(ticket := secrets.token_urlsafe(24))
        return f"{self._address}?ticket={ticket}"

    def wait(self) -> None:
        while self._thread.is_alive():
            self._thread.join(0.5)  # on Windows, Ctrl+C does not end a join

    def close(self) -> None:
        if self._thread.is_alive():
            asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def _start(self, listener: socket.socket) -> None:
        await self._runner.setup()
        await web.SockSite(self._runner, listener).start()

    @web.middleware
    async def _guard(
        self, request: web.Request, handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
    ) -> web.StreamResponse:
        """Any port is right in the Host, since a tunnel may have another. A foreign name is DNS rebinding."""
        host, origin = request.headers.get("Host", ""), request.headers.get("Origin")
        if host.partition(":")[0] not in (LOOPBACK, "localhost") or origin not in (None, f"http://{host}"):
            raise web.HTTPForbidden(text="cityseg review answers only its own page, on this computer.")
        if (ticket := request.query.get("ticket", "")) in self._tickets:
            self._tickets.remove(ticket)
            raise web.HTTPSeeOther(f"/?token={self._token}", headers=_HEADERS)
        bearer = request.headers.get("Authorization", "").removeprefix("Bearer ")
        given = request.query.get("token", "") if request.method == "GET" else bearer
        if not (given.isascii() and secrets.compare_digest(given, self._token)):
            raise web.HTTPForbidden(text="Open the whole address that cityseg review printed when it last started.")
        return await handler(request)

    async def _show(self, _: web.Request) -> web.Response:
        nonce = secrets.token_urlsafe(16)
        headers = _HEADERS | {"Content-Security-Policy": _POLICY.format(nonce)}
        try:
            page = await asyncio.to_thread(self._page, nonce)
        except CitysegError as error:
            raise web.HTTPConflict(text=f"{error} Then load this page again.") from error
        body = page.encode(errors="replace")  # a file's name need not be valid Unicode
        return web.Response(body=body, content_type="text/html", charset="utf-8", headers=headers)

    async def _act(self, request: web.Request) -> web.StreamResponse:
        """Answers in lines of JSON: the progress while the action lasts, then its result or its error."""
        action, body, shares = self._actions[request.path[1:]], await request.read(), list[float]()
        response = web.StreamResponse(headers=_HEADERS | {"Content-Type": "application/x-ndjson"})
        await response.prepare(request)
        outcome = asyncio.wrap_future(_in_thread(lambda: action(body, shares.append)))
        with suppress(ConnectionError):  # the page was closed, and the action goes on
            while not (await asyncio.wait([outcome], timeout=0.5))[0]:
                if shares:
                    await response.write(_line(progress=sum(shares)))
            await response.write_eof(_line(**outcome.result()))
        return response


def _line(**content: Any) -> bytes:
    return f"{json.dumps(content)}\n".encode()


def _in_thread(work: Callable[[], dict[str, Any]]) -> Future[dict[str, Any]]:
    """Not in an executor, whose threads would hold up Ctrl+C until a long action ends."""
    outcome = Future[dict[str, Any]]()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            with explained():
                outcome.set_result({"result": work()})
        except (CitysegError, ValidationError) as error:
            outcome.set_result({"error": str(error)})
        except Exception as error:
            outcome.set_result({"error": f"A fault in cityseg: {error!r}. The terminal has the details."})
            raise

    threading.Thread(target=run, daemon=True).start()
    return outcome
