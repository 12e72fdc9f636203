"""The forgotten users, as a running service knows them."""

from collections.abc import Callable, Iterable
from threading import Lock

from dinflow.lake.forgotten import Forgotten, user_hash
from dinflow.settings import Settings


class ForgottenUsers:
    def __init__(self, settings: Settings, on_more: Callable[[Callable[[str], bool]], None]) -> None:
        """`on_more` is called with a test for forgotten ids whenever there are new ones."""
        self._lists, self._on_more, self._lock = Forgotten(settings), on_more, Lock()
        self._names: set[str] = set()
        self._hashes: set[str] = set()
        self.refresh()

    def __contains__(self, user: str) -> bool:
        return bool(self.among([user]))

    def among(self, users: Iterable[str]) -> set[str]:
        # The copy under `home` is looked at for each request, so that none slips in after `dinflow forget`.
        self._read({path.name for path in self._lists.local_folder.glob("*.parquet")})
        return {user for user in users if self._hashes and user_hash(user) in self._hashes}

    def refresh(self) -> None:
        """Read new lists from beside the lake too, where a host with another `home` writes."""
        self._read(self._lists.names())

    def _read(self, names: set[str]) -> None:
        with self._lock:
            if new := names - self._names:
                self._hashes = self._hashes | self._lists.hashes(new)
                self._names |= new
                self._on_more(lambda user: user_hash(user) in self._hashes)
