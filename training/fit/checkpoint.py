"""A learner's whole state as files, from which a later day's training starts warm."""

from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

import numpy as np
import pandas as pd
import tensorflow as tf

from dinflow.training.data.features import PADDING, Features
from dinflow.training.fit.learner import Learner

ARCHIVE = "saved_model.zip"
"""The SavedModel, compressed: most rows of a large catalogue's tables say the same."""


def save_checkpoint(learner: Learner, features: Features, folder: Path, *, beside_model: bool = False) -> None:
    """Save the learner's state. `beside_model` leaves out what the model's ARCHIVE has too."""
    rows, by_row = _rows(features), learner.by_row
    if beside_model:
        rows, by_row = rows[rows["field"] > 0], by_row[1:]
        np.savez_compressed(folder / "items.npz", has_row=features.items.index.ids.isin(features.fields[0].ids))
    rows.to_parquet(folder / "rows.parquet", index=False, compression="zstd")
    np.savez_compressed(folder / "rows.npz", *(variable.numpy() for variable in by_row))
    np.savez_compressed(folder / "dense.npz", *(variable.numpy() for variable in learner.dense))


def restore_checkpoint(learner: Learner, features: Features, folder: Path) -> None:
    """Restore rows by raw id; a new id keeps its initial vector. A failure changes nothing."""
    old, tables = _saved_rows(folder)
    pairs = _rows(features).merge(old, "inner", ["field", "id"], suffixes=("", "_before"))
    state, values = [*learner.by_row, *learner.dense], [variable.numpy() for variable in learner.by_row]
    for table, before in zip(values, tables, strict=True):
        table[pairs["row"]] = before[pairs["row_before"]]
    with np.load(folder / "dense.npz") as dense:
        values += dense.values()
    if [value.shape for value in values] != [tuple(variable.shape) for variable in state]:
        raise ValueError("The checkpoint's weights have other shapes.")
    for variable, value in zip(state, values, strict=True):
        variable.assign(value)


def _saved_rows(folder: Path) -> tuple[pd.DataFrame, list[np.ndarray]]:
    """What `_rows` gave, and the values of the learner's `by_row`."""
    try:
        rows = pd.read_parquet(folder / "rows.parquet")
    except OSError as error:  # also PyArrow's word for a damaged file
        raise ValueError(error) from error
    with np.load(folder / "rows.npz") as by_row:
        tables = list(by_row.values())
    if not (folder / "items.npz").exists():
        return rows, tables
    table, listed = _from_model(folder / ARCHIVE, "table", "item_ids")
    with np.load(folder / "items.npz") as items:
        ids = ["", *map(bytes.decode, listed[1:][items["has_row"]])]
    of_items = pd.DataFrame({"field": 0, "id": ids, "row": PADDING + 1 + np.arange(len(ids))})
    return pd.concat([of_items, rows]), [table, *tables]


def _from_model(archive: Path, *attributes: str) -> list[np.ndarray]:
    """Variables of the SavedModel, read without loading its graph."""
    with ZipFile(archive) as files, TemporaryDirectory() as scratch:
        files.extractall(scratch)
        reader = tf.train.load_checkpoint(f"{scratch}/variables/variables")
        keys = {key.partition("/.ATTRIBUTES")[0].rpartition("/")[2]: key for key in reader.get_variable_to_shape_map()}
        return [reader.get_tensor(keys[attribute]) for attribute in attributes]


def _rows(features: Features) -> pd.DataFrame:
    """List each table row's field and id. The empty id, which no log holds, names the unknown row."""
    return pd.concat(
        pd.DataFrame({"field": number, "id": ["", *field.ids], "row": np.arange(field.unknown, field.end)})
        for number, field in enumerate(features.fields)
    ).reset_index(drop=True)
