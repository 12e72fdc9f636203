"""The typed contents of `dinflow.yaml`."""

from dinflow.core.settings.loading import load_settings
from dinflow.core.settings.project import Settings

__all__ = ["Settings", "load_settings"]
