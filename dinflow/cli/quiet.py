"""Keep the engines' noise out of the terminal, and turn a failure into one message that points to it."""

import logging
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TextIO

from dinflow.cli.options import console
from dinflow.core.errors import DinflowError, InputError
from dinflow.core.logs import new_log
from dinflow.core.progress import progress_console
from dinflow.settings.mlflow_address import redact


class _ToTheTerminal(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        progress_console.print(record.getMessage(), style="yellow")


@contextmanager
def quiet(home: Path, command: str, as_json: bool) -> Iterator[None]:
    """Send all output but dinflow's own to a log. With `as_json`, its own goes to standard error."""
    log, warnings = new_log(home, "dinflow", command), _ToTheTerminal(logging.WARNING)
    with ExitStack() as undo:
        file = undo.enter_context(log.open("ab", buffering=0))
        out, error = (undo.enter_context(_diverted(stream, file.fileno())) for stream in (sys.stdout, sys.stderr))
        for each, stream in ((console, error if as_json else out), (progress_console, error)):
            each.file = stream
            undo.callback(setattr, each, "file", None)
        logging.getLogger("dinflow").addHandler(warnings)
        undo.callback(logging.getLogger("dinflow").removeHandler, warnings)
        try:
            yield
        except InputError:
            raise
        except Exception as failure:
            with suppress(OSError):
                file.write(redact(traceback.format_exc()).encode(errors="replace"))
            own = isinstance(failure, DinflowError)
            told = str(failure) if own else f"{type(failure).__name__}: {' '.join(str(failure).split())[:600]}"
            raise DinflowError(told if own and str(log.parent) in told else f"{told}\nThe log is {log}") from None


@contextmanager
def _diverted(stream: TextIO, target: int) -> Iterator[TextIO]:
    """Redirect a stream's descriptor, which TensorFlow writes to directly, and yield the original stream."""
    stream.flush()
    with os.fdopen(os.dup(stream.fileno()), "w", encoding=stream.encoding, errors="replace") as original:
        os.dup2(target, stream.fileno())
        try:
            yield original
        finally:
            with suppress(OSError):
                stream.flush()
            os.dup2(original.fileno(), stream.fileno())
