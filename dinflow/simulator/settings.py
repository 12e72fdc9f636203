"""The simulated site as a dinflow project."""

from dinflow.settings import Settings

# No file is read: the paths only satisfy the settings.
SITE = {
    "name": "simulation",
    "events": {"path": "-", "user": "-", "item": "-", "time": "-", "label": "click", "context": {"device": "category"}},
    "items": {"path": "-", "id": "-", "category": "category"},
}


def site_settings(project: Settings | None) -> Settings:
    """With the project's home and DRN's settings, if there is a project. Major updates are hourly, as in the paper."""
    settings = Settings.model_validate(SITE)
    if project:
        settings = settings.model_copy(
            update={"name": f"{project.name}-simulation", "home": project.home, "drn": project.drn}
        )
    return settings.model_copy(update={"drn": settings.drn.model_copy(update={"every_hours": 1})})
