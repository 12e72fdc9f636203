"""Training on several workers: the first leads a run, and the others only help with its trainings."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date
from typing import TYPE_CHECKING

from dinflow.core.errors import DinflowError, InputError
from dinflow.settings import Settings
from dinflow.training.runtime import start_tensorflow

if TYPE_CHECKING:
    from dinflow.training.fit.multi_worker import WorkerGroup


@contextmanager
def worker_group(settings: Settings) -> Iterator[WorkerGroup | None]:
    """Join the workers that TF_CONFIG names, if it is set. On leaving, worker 0 lets the others go."""
    if not os.environ.get("TF_CONFIG"):
        yield None
        return
    start_tensorflow(settings.home)
    from dinflow.training.fit.multi_worker import WorkerGroup

    workers = WorkerGroup()
    try:
        yield workers
    except InputError:
        # Raised between trainings, when the others wait for an order. After any other failure they lose their peer.
        workers.dismiss()
        raise
    workers.dismiss()


def assist(settings: Settings, workers: WorkerGroup, report: Callable[[str], None]) -> None:
    """Take part in each training that the leader orders."""
    from dinflow.registry.versions import Registry
    from dinflow.training.data.window import DayWindow
    from dinflow.training.fit.trainer import Trainer
    from dinflow.training.life_cycle.lineage import work_fingerprint
    from dinflow.training.life_cycle.run import resume

    report(f"Worker {workers.rank} of {workers.size} is waiting for worker 0.")
    while wanted := workers.broadcast(None):
        window, model = DayWindow(settings, date.fromisoformat(wanted["day"])), wanted["model"]
        if work_fingerprint(window, model) != wanted["work"]:
            raise DinflowError("This worker's lake or settings are not those of worker 0. Give all the same.")
        trainer = Trainer(window, model, workers)
        if wanted["parent"]:
            registry = Registry(settings)
            resume(registry, trainer, next(each for each in registry.versions() if each.version == wanted["parent"]))
        trainer.fit(lambda *_: None)
        report(f"{window.day}  {model}: this worker has trained its share.")
