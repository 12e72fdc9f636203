"""Settings of the models, their training and the gate."""

from typing import Literal, get_args

from pydantic import Field, PositiveInt

from dinflow.settings.section import Section

# The model `din` is the class `Din` in `training/models/din.py`.
ModelName = Literal["base", "afm", "din", "dien"]
MODEL_NAMES: tuple[str, ...] = get_args(ModelName)


class AfmSettings(Section):
    attention_size: PositiveInt = 16
    attention_l2: float = Field(1e-5, ge=0)


class DinSettings(Section):
    softmax: bool = True


class DienSettings(Section):
    evolution: Literal["augru", "agru", "aigru"] = "augru"
    attention: Literal["bilinear", "activation_unit"] = "bilinear"
    auxiliary_weight: float = Field(0.1, ge=0)


class TrainingSettings(Section):
    seed: int = Field(0, ge=0, lt=2**31)
    window_events: PositiveInt = 1_000_000
    cold_every_days: PositiveInt = 14
    batch_size: int = Field(512, ge=16)
    max_epochs: PositiveInt = 8
    learning_rate: float = Field(0.002, gt=0)
    embedding_learning_rate: float = Field(0.06, gt=0)
    embedding_size: PositiveInt = 16
    regularisation: float = Field(0, ge=0)
    dropout: float = Field(0, ge=0, lt=1)
    id_dropout: float = Field(0.03, ge=0, lt=1)
    min_count: PositiveInt = 2
    max_vocabulary: PositiveInt = 2_000_000
    activation: Literal["dice", "prelu"] = "dice"
    tower: list[PositiveInt] = Field([200, 80], min_length=1)
    attention_units: list[PositiveInt] = Field([80, 40], min_length=1)
    afm: AfmSettings = AfmSettings()
    din: DinSettings = DinSettings()
    dien: DienSettings = DienSettings()


class GateSettings(Section):
    auc_margin: float = Field(0.005, ge=0)
    log_loss_margin: float = Field(0.005, ge=0)
    ranking_margin: float = Field(0.01, ge=0)
