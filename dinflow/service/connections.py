"""Keep idle and slow clients from shutting others out. Uvicorn times a client only between two requests."""

import asyncio
from typing import ClassVar

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MAX_CONNECTIONS = 1_000
REQUEST_SECONDS = 10  # to send the whole of one
SPARE_CONNECTIONS = 100  # below the limit, since one that is closed counts until the loop's next turn


class TimedProtocol(HttpToolsProtocol):
    _waiting: ClassVar[dict[TimedProtocol, asyncio.TimerHandle]] = {}
    """The connections on which the server waits for the client, longest first."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        if len(self.connections) > MAX_CONNECTIONS - SPARE_CONNECTIONS and self._waiting:
            next(iter(self._waiting))._drop()
        self._wait()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_waiting()
        super().connection_lost(exc)

    def on_message_complete(self) -> None:
        # A client that sends requests ahead may never read their answers.
        if not (self.pipeline or (self.cycle and self.cycle.response_complete)):
            self._stop_waiting()
        super().on_message_complete()

    def on_response_complete(self) -> None:
        self._wait()
        super().on_response_complete()

    def _wait(self) -> None:
        self._stop_waiting()
        self._waiting[self] = self.loop.call_later(REQUEST_SECONDS, self._drop)

    def _stop_waiting(self) -> None:
        if timer := self._waiting.pop(self, None):
            timer.cancel()

    def _drop(self) -> None:
        self._stop_waiting()
        self.transport.abort()
