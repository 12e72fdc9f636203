from tests.core.store import config, registry

__all__ = ["config", "registry"]
