"""What the next major update starts from."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dinflow.training.drn.slots import Slots


class Checkpoint(NamedTuple):
    slots: Slots
    weights: np.ndarray
    state_moments: np.ndarray
    action_moments: np.ndarray

    def save(self, folder: Path) -> None:
        (folder / "slots.json").write_text(json.dumps(self.slots), "utf-8")
        np.savez(folder / "network.npz", *self[1:])

    @classmethod
    def load(cls, folder: Path) -> Checkpoint:
        slots = Slots(*(tuple(map(tuple, kind)) for kind in json.loads((folder / "slots.json").read_bytes())))
        with np.load(folder / "network.npz") as arrays:
            return cls(slots, *arrays.values())
