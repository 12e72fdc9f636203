from tests.core.store import config

__all__ = ["config"]
