"""A learner's whole state as files, from which a later day's training starts warm."""

from pathlib import Path

import numpy as np
import pandas as pd

from dinflow.training.data.features import Features
from dinflow.training.learner import Learner


def save_checkpoint(learner: Learner, features: Features, folder: Path) -> None:
    _rows(features).to_parquet(folder / "rows.parquet")
    np.savez(folder / "rows.npz", *(variable.numpy() for variable in learner.by_row))
    np.savez(folder / "dense.npz", *(variable.numpy() for variable in learner.dense))


def restore_checkpoint(learner: Learner, features: Features, folder: Path) -> None:
    """Rows are copied by raw id: a new id keeps its initial vector. A failure leaves the learner as it was."""
    old = pd.read_parquet(folder / "rows.parquet")
    pairs = _rows(features).merge(old, "inner", ["field", "id"], suffixes=("", "_before"))
    state, values = [*learner.by_row, *learner.dense], [variable.numpy() for variable in learner.by_row]
    with np.load(folder / "rows.npz") as by_row, np.load(folder / "dense.npz") as dense:
        for table, before in zip(values, by_row.values(), strict=True):
            table[pairs["row"]] = before[pairs["row_before"]]
        values += dense.values()
    if [value.shape for value in values] != [tuple(variable.shape) for variable in state]:
        raise ValueError("The checkpoint's weights have other shapes.")
    for variable, value in zip(state, values, strict=True):
        variable.assign(value)


def _rows(features: Features) -> pd.DataFrame:
    """The empty id, which no log can hold, names each field's row of unknown ids."""
    return pd.concat(
        pd.DataFrame({"field": number, "id": ["", *field.ids], "row": np.arange(field.unknown, field.end)})
        for number, field in enumerate(features.fields)
    ).reset_index(drop=True)
