"""One major update of DRN, behind the interface of a ranker's trainer."""

import json
import math
from collections.abc import Callable
from pathlib import Path

import numpy as np

from dinflow.core.errors import DinflowError
from dinflow.training.data.window import ReplayWindow
from dinflow.training.drn.counts import HourlyCounts
from dinflow.training.drn.experience import Experience
from dinflow.training.drn.features import DrnFeatures
from dinflow.training.drn.major_update import MajorUpdate
from dinflow.training.drn.network import Choices, DuelingNetwork
from dinflow.training.drn.slots import Slots
from dinflow.training.gate.bootstrap import Bootstrap
from dinflow.training.gate.score_checks import score_checks_of
from dinflow.training.list_measure import list_measure

LARGEST_BATCH = 256  # requests
COLD_PASSES, WARM_PASSES = 4, 2
STEPS_A_PASS = 50  # at least, through smaller batches: the target network lags about so many behind
CHECKS = 10


class DrnTrainer:
    def __init__(self, window: ReplayWindow) -> None:
        self.window, self.experience = window, Experience(window)
        self._slots, self._inherited = Slots(), list[np.ndarray]()
        self.weights: np.ndarray = np.empty(0)
        self.of_lists: dict[str, float] = {}
        """The gate's measure on the validation rows. Empty if the lists are too few to learn signals from."""

    def resume(self, checkpoint: Path, trained_until: int) -> None:
        """Start from a champion's weights. The whole window is replayed all the same."""
        kinds = json.loads((checkpoint / "slots.json").read_bytes())
        with np.load(checkpoint / "network.npz") as arrays:
            if arrays.get("has_signals", False) != self.experience.has_signals:
                raise ValueError("Only one of the two networks takes signals.")
            inherited = [arrays[f"arr_{n}"] for n in range(3)]
        self._slots, self._inherited = Slots(*(tuple(map(tuple, kind)) for kind in kinds)), inherited

    def save_checkpoint(self, folder: Path) -> None:
        (folder / "slots.json").write_text(json.dumps(self._slots), "utf-8")
        moments = (each.numpy() for each in self._moments)
        np.savez(folder / "network.npz", self.weights, *moments, has_signals=self.experience.has_signals)

    def fit(self, report: Callable[[int, dict[str, float]], None]) -> float:
        """Replay, and keep the weights that do best on later requests. Gives their validation AUC."""
        settings, experience = self.window.settings, self.experience
        update = MajorUpdate(self._build(), self.weights, settings.drn, settings.training.seed)
        batch = min(experience.known // STEPS_A_PASS, LARGEST_BATCH)
        steps, best = (WARM_PASSES if self._inherited else COLD_PASSES) * experience.known // batch, -math.inf
        lists = experience.held_out_lists(self.layer, self._memory) if experience.has_signals else None
        kept_auc = math.nan
        for part in range(1, 1 + CHECKS):
            error = update.replay(self._memory, experience.replayed, math.ceil(steps / CHECKS), batch)
            if not math.isfinite(error):
                raise DinflowError(f"The loss of drn is {error}. Lower drn.learning_rate.")
            auc = self._scored(update.weights, experience.validation)[1]["auc"]
            report(part * steps // CHECKS, {"squared_td_error": error, "validation_auc": auc})
            of_lists = {"validation_lists": self._measured(update.weights, *lists)} if lists else {}
            if not (merit := of_lists.get("validation_lists", auc)) <= best:
                best, kept_auc, self.weights, self.of_lists = merit, auc, update.weights, of_lists
        return kept_auc

    def gate_scores(self) -> tuple[np.ndarray, dict[str, float]]:
        scores, figures = self._scored(self.weights, self.experience.gate)
        return scores, figures | {"transitions": self.experience.known}

    def _build(self) -> DuelingNetwork:
        """Make the features' layer, the replay memory, and the network with its first weights."""
        settings, experience, features = self.window.settings, self.experience, self.experience.features
        self._slots, counts = self._slots.filled(features), HourlyCounts(settings)
        counts.assign(self.window.until, self.window.hourly_counts(features.items.index))
        self.layer = DrnFeatures(features, self._slots, counts)
        self._memory = memory = experience.memory(self.layer)
        self.network = network = DuelingNetwork(memory.states, memory.actions, settings.drn.units)
        self._moments = network.scale_states.moments, network.scale_actions.moments
        if self._inherited:
            self.weights = self._inherited[0]
            for variable, value in zip(self._moments, self._inherited[1:], strict=True):
                variable.assign(value)
        else:
            click_rate = float(np.nanmean(memory.choices(experience.replayed[:: 1 + experience.known // 10_000])[1]))
            self.weights = network.initial_weights(settings.training.seed, click_rate / (1 - settings.drn.discount))
        return network

    def _measured(self, weights: np.ndarray, lists: Choices, clicks: np.ndarray) -> float:
        measure = list_measure(self.window.settings.sampled, clicks, np.bincount(lists.owners))
        return measure.of(clicks, self.network(weights, lists).numpy(), lists.owners)

    def _scored(self, weights: np.ndarray, requests: np.ndarray) -> tuple[np.ndarray, dict[str, float]]:
        choices, clicks = self._memory.choices(requests)
        values, rows = self.network(weights, choices).numpy(), Bootstrap(clicks, choices.owners, draws=0)
        measured = score_checks_of(self.window.settings, "drn").measure(rows, values, choices.owners)
        return values, {metric.key: each.value for metric, each in measured.items()} | {"mean_q": float(values.mean())}
