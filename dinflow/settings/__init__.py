"""The typed contents of `dinflow.yaml`."""

from dinflow.settings.loading import load_settings
from dinflow.settings.project import Settings

__all__ = ["Settings", "load_settings"]
