"""Settings of DRN. The defaults of the discount, the activeness and the exploration are the paper's."""

from typing import Literal

from pydantic import Field, PositiveInt

from dinflow.settings.section import Section


class DrnSettings(Section):
    every_hours: Literal[1, 2, 3, 4, 6, 8, 12, 24] = 24
    replay_events: PositiveInt = 200_000
    gone_after_hours: float = Field(48, gt=0, le=24 * 3650)
    discount: float = Field(0.4, ge=0, lt=1)
    activeness_weight: float = Field(0.05, ge=0)
    learning_rate: float = Field(0.001, gt=0)
    units: list[PositiveInt] = Field([64, 32], min_length=1)
    explore: float = Field(0.1, ge=0, le=1)
    exploit: float = Field(0.05, ge=0, le=1)
    duel_clicks: PositiveInt = 50

    @property
    def largest_return(self) -> float:
        """The highest true Q-value: that of a user who clicks every time and stays fully active."""
        return (1 + self.activeness_weight) / (1 - self.discount)
