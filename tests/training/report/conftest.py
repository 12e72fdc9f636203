from tests.registry.store import config

__all__ = ["config"]
