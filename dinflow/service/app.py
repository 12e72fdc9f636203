"""The routes."""

import secrets
import time
from typing import Annotated

from fastapi import Depends, FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from prometheus_client import CONTENT_TYPE_LATEST, Histogram, generate_latest
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from dinflow.service.recommender import Recommender
from dinflow.service.schemas import (
    MAX_BODY_BYTES,
    Accepted,
    Answer,
    EventBatch,
    Feedback,
    Health,
    Receipt,
    RecommendRequest,
    Refusal,
)

TIMED = ("/recommend", "/feedback", "/events")
FAULTS_SHOWN = 10
Credentials = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def create_app(recommender: Recommender, token: str | None, host: str) -> FastAPI:
    follower = recommender.follower
    app = FastAPI(title=follower.registry.name, max_body_size=MAX_BODY_BYTES, redoc_url=None)
    app.add_middleware(_Timing, seconds=recommender.metrics.seconds)
    if not token:
        # Or a web page could reach the service through a name of its own that resolves to loopback.
        app.add_middleware(TrustedHostMiddleware, allowed_hosts=["localhost", "127.0.0.1", "[::1]", host])

    async def authorise(given: Credentials) -> None:
        if not (token and given and secrets.compare_digest(given.credentials.encode(), token.encode())):
            raise HTTPException(401, "Send the header `Authorization: Bearer TOKEN`.", {"WWW-Authenticate": "Bearer"})

    guarded = [Depends(authorise)] if token else []

    @app.post("/recommend", dependencies=guarded, response_model_exclude_unset=True)
    def recommend(asked: RecommendRequest) -> Answer:
        """The best items for a user. The answer is logged as an impression, unless `record` is false."""
        return recommender.recommend(asked)

    @app.post("/feedback", dependencies=guarded)
    def feedback(feedback: Feedback) -> Receipt:
        """Clicks on an answer. They are on disk before this returns, and count once however often they are sent."""
        return recommender.feedback(feedback)

    @app.post("/events", dependencies=guarded)
    def events(batch: EventBatch) -> Accepted:
        """The site's own events. They are on disk, and in the next answer's signals, before this returns."""
        return recommender.events(batch.events)

    @app.get("/health")
    async def health() -> Health:
        """The service's state. `degraded` still serves, from the last model and lake that loaded."""
        problems, model, age = follower.problems, follower.model, follower.age
        return Health(
            status="degraded" if problems else "ok",
            model=follower.registry.name,
            version=model and model.version.version,
            age_days=age.days if age else None,
            problems=problems,
        )

    @app.get("/metrics", dependencies=guarded, response_class=Response)
    async def metrics() -> Response:
        """The service's figures, for Prometheus."""
        return Response(generate_latest(recommender.metrics.registry), media_type=CONTENT_TYPE_LATEST)

    @app.exception_handler(Refusal)
    async def refuse(_: Request, refusal: Refusal) -> Response:
        return JSONResponse({"detail": str(refusal)}, refusal.status)

    @app.exception_handler(RequestValidationError)
    async def malformed(_: Request, error: RequestValidationError) -> Response:
        # The default repeats the input, which may be large, or not fit for JSON.
        faults = (
            f"{ascii('.'.join(map(str, each['loc'])))[1:-1][:100]}: {each['msg']}"
            for each in error.errors()[:FAULTS_SHOWN]
        )
        return JSONResponse({"detail": "; ".join(faults)}, 422)

    @app.exception_handler(OSError)
    async def unlogged(_: Request, error: OSError) -> Response:
        return JSONResponse({"detail": f"Cannot write the feedback log: {error.strerror or error}. Try again."}, 503)

    return app


class _Timing:
    def __init__(self, app: ASGIApp, seconds: Histogram) -> None:
        self._app, self._seconds = app, seconds

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, status = time.perf_counter(), 500

        async def noting(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, noting)
        finally:
            if scope.get("path") in TIMED:
                self._seconds.labels(scope["path"], status).observe(time.perf_counter() - started)
