"""The simulated site as a dinflow project."""

from dinflow.settings import Settings

# No file is read: the paths only satisfy the settings.
SITE = {
    "name": "simulation",
    "events": {"path": "-", "user": "-", "item": "-", "time": "-", "label": "click", "context": {"device": "category"}},
    "items": {"path": "-", "id": "-", "category": "category"},
}


def site_settings(project: Settings | None) -> Settings:
    """Make the site's settings, with the project's home and `drn` if there is one. Updates are hourly."""
    settings = Settings.model_validate(SITE)
    if project:
        settings = settings.model_copy(
            update={"name": f"{project.name}-simulation", "home": project.home, "drn": project.drn}
        )
    return settings.model_copy(update={"drn": settings.drn.model_copy(update={"every_hours": 1})})
