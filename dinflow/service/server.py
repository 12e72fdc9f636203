"""Run the service until it is stopped."""

import ipaddress
import logging
import resource
import socket
from collections.abc import Callable
from threading import Event, Thread
from typing import Any

import uvicorn

from dinflow.core.errors import InputError
from dinflow.lake.feedback import NOT_CLICKS, clicks_are_positives
from dinflow.registry.versions import Policy, Registry
from dinflow.service.connections import MAX_CONNECTIONS, TimedProtocol
from dinflow.settings import Settings
from dinflow.training.runtime import start_tensorflow

SHORTEST_TOKEN = 16
OPEN_FILES = 4 * MAX_CONNECTIONS  # the usual limit is 1,024


def serve(
    settings: Settings, policy: Policy, host: str, port: int, token: str | None, say: Callable[[str], None]
) -> None:
    try:
        address = ipaddress.ip_address("127.0.0.1" if host == "localhost" else host)
    except ValueError:
        raise InputError(f"--host {host} is not an address. Write one such as 127.0.0.1 or 0.0.0.0.") from None
    if (token or not address.is_loopback) and len(token or "") < SHORTEST_TOKEN:
        raise InputError(
            f"Set DINFLOW_TOKEN to a secret of {SHORTEST_TOKEN} characters or more, as from `openssl rand -hex 24`. "
            "Only a service on loopback may go without one."
        )
    with socket.socket(
        socket.AF_INET6 if address.version == 6 else socket.AF_INET, proto=socket.IPPROTO_TCP
    ) as listener:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            # Bound now, to tell of a busy port at once. It listens only when the model is ready.
            listener.bind((str(address), port))
        except OSError as error:
            cause = str(error.strerror).lower()
            raise InputError(
                f"Cannot listen on port {port}: {cause}. Free it, or choose another with --port."
            ) from None
        start_tensorflow(settings.home)
        from dinflow.service.app import create_app
        from dinflow.service.follower import Follower
        from dinflow.service.recommender import Recommender

        _log_to_the_terminal()
        follower, stop = Follower(Registry(settings, policy)), Event()
        app = create_app(Recommender(follower), token, str(address))
        for follow in (follower.follow, follower.follow_logs):
            Thread(target=follow, args=[stop], daemon=True).start()
        _allow_open_files()
        options: dict[str, Any] = {"log_level": "warning", "access_log": False, "limit_concurrency": MAX_CONNECTIONS}
        config = uvicorn.Config(app, http=TimedProtocol, ws="none", **options)
        listener.listen(config.backlog)
        shown = f"[{address}]" if address.version == 6 else address
        say(f"Serving {follower.serving} at http://{shown}:{port}; /docs describes it. Ready. Ctrl-C stops.")
        if not clicks_are_positives(settings):
            logging.getLogger("dinflow.service").warning(NOT_CLICKS)
        try:
            uvicorn.Server(config).run([listener])
        except KeyboardInterrupt:
            say("Stopped.")
        finally:
            stop.set()


def _allow_open_files() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 < soft < OPEN_FILES:
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(OPEN_FILES, hard) if hard > 0 else OPEN_FILES, hard))


def _log_to_the_terminal() -> None:
    handler, log = logging.StreamHandler(), logging.getLogger("dinflow.service")
    handler.setFormatter(logging.Formatter("%(asctime)s  %(message)s"))
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
