import pytest

from dinflow.core.errors import InputError
from dinflow.settings import load_settings
from dinflow.simulator.demo_project import write_demo_project


@pytest.mark.parametrize("name", ["dinflow.yaml", "simulated-events.csv", ".dinflow"])
def test_a_users_file_stops_the_demo_before_it_writes_anything(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match="is not the demo's"):
        write_demo_project(tmp_path / "dinflow.yaml")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {name: "mine"}


def test_a_second_demo_keeps_edits_and_restores_what_is_missing(tmp_path):
    config, events = tmp_path / "dinflow.yaml", tmp_path / "simulated-events.csv"
    write_demo_project(config)
    log = events.read_bytes()
    events.unlink()
    config.write_text(config.read_text() + "promotion: manual\n")
    write_demo_project(config)
    assert load_settings(config).promotion == "manual"
    assert events.read_bytes() == log
