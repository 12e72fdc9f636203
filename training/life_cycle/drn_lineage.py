"""Which champion a major update starts from."""

from dinflow.core.fingerprint import fingerprint
from dinflow.registry.promotions import Record, succession, withdrawn
from dinflow.registry.versions import Version
from dinflow.settings import Settings
from dinflow.training.drn.window import ReplayWindow
from dinflow.training.life_cycle.lineage import input_columns


def recipe(settings: Settings) -> str:
    """A fingerprint of the settings that shape the weights."""
    drn = settings.drn.model_dump(exclude={"explore", "exploit", "duel_clicks"})
    training = settings.training.model_dump(include={"seed", "min_count", "max_vocabulary"})
    return fingerprint(*input_columns(settings), settings.sampled, settings.samples, drn, training)


def exclusions(settings: Settings, until: int) -> str:
    return fingerprint([(start, min(end, until)) for start, end in settings.excluded if start < until])


def choose_parent(window: ReplayWindow, versions: list[Version], records: list[Record]) -> Version | None:
    """The last champion that was not rolled back. A backfill takes the last that has seen nothing of its future."""
    undone = withdrawn(versions, records)
    by_number = {version.version: version for version in versions if version.version not in undone}
    champions = [by_number[number] for number in succession(records) if number in by_number]
    fitting = [
        version
        for version in champions
        if version.recipe == recipe(window.settings)
        and version.forgettings == window.forgettings
        and version.exclusions == exclusions(window.settings, version.until)
        and version.until < window.span.end
        and version.gate_from <= window.gate.start
    ]
    if not fitting:
        return None
    fitting[-1].require_known_format()
    return fitting[-1]
