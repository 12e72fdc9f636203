import pytest

from dinflow.lake.feedback import clicks_are_positives
from dinflow.settings import load_settings


@pytest.mark.parametrize(
    ("label", "is_click"),
    [(label, True) for label in ("is_click", "clicked = 1", "type = 'click'", "type in ('click', 'buy')")]
    + [(label, False) for label in ("action = 'buy'", "purchased", "rating >= 4", "clicked = 0")],
)
def test_only_a_label_that_means_a_click_takes_the_services_clicks(tmp_path, label, is_click):
    config = tmp_path / "dinflow.yaml"
    config.write_text(f'name: shop\nevents: {{path: log, user: u, item: i, time: t, label: "{label}"}}')
    assert clicks_are_positives(load_settings(config)) == is_click
