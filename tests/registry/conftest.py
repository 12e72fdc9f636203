from tests.registry.store import config, registry

__all__ = ["config", "registry"]
