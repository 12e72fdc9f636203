"""Settings of the models, their training and the gate."""

from typing import Literal

from pydantic import Field, PositiveInt

from dinflow.core.settings.section import Section

ModelName = Literal["din", "dien"]


class Training(Section):
    seed: int = Field(0, ge=0, lt=2**31)
    window_events: PositiveInt = 1_000_000
    batch_size: int = Field(512, ge=16)
    max_epochs: PositiveInt = 8
    learning_rate: float = Field(0.002, gt=0)
    embedding_learning_rate: float = Field(0.02, gt=0)
    embedding_size: PositiveInt = 16
    id_dropout: float = Field(0.1, ge=0, lt=1)
    min_count: PositiveInt = 2
    max_vocabulary: PositiveInt = 2_000_000
    tower: list[PositiveInt] = Field([200, 80], min_length=1)
    attention_units: list[PositiveInt] = Field([80, 40], min_length=1)


class Gate(Section):
    auc_margin: float = Field(0.005, ge=0)
    log_loss_margin: float = Field(0.005, ge=0)
