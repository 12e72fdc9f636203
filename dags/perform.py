"""Run a step in the task's own process, or in the Python that `schedule.python` names."""

import json
import subprocess
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from airflow.sdk.exceptions import AirflowFailException

from dinflow.core.errors import DinflowError, InputError
from dinflow.settings import load_settings


def perform[Result](step: Callable[..., Result], config: Path, arguments: Callable[[], dict[str, Any]]) -> Result:
    """Run a step. Bad input, in the step or in its arguments, fails the task without a retry."""
    try:
        given = {"config": str(config), **arguments()}
        python = load_settings(config).schedule.python
        result: Result = _in_other_python(python, step, given) if python else step(**given)
        return result
    except InputError as error:
        raise AirflowFailException(str(error)) from None


def _in_other_python(python: str, step: Callable[..., object], arguments: dict[str, Any]) -> Any:
    if not Path(python).is_file():
        raise InputError(f"There is no Python at {python}. Mend `schedule.python`.")
    with TemporaryDirectory(prefix="dinflow-") as scratch:
        answer = Path(scratch) / "answer.json"
        line = [python, "-P", "-u", "-m", step.__module__, step.__name__, json.dumps(arguments), str(answer)]
        with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace") as process:
            try:
                for said in process.stdout or ():
                    print(said, end="")
                status = process.wait()
            finally:
                # After a timeout, or when the task is cleared, the step must not go on by itself.
                process.terminate()
        if not answer.exists():
            raise DinflowError(f"{step.__name__} ended with status {status}. The task's log has its output.")
        if status:
            raise (InputError if status == InputError.exit_status else DinflowError)(json.loads(answer.read_text()))
        return json.loads(answer.read_text())
