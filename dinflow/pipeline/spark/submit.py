"""How the Spark application is submitted, by the DAG and by the command line alike."""

import json
import os
import subprocess
import sys
from contextlib import nullcontext
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from dinflow.core.errors import DinflowError, InputError
from dinflow.core.java import java_environment
from dinflow.core.logs import new_log
from dinflow.core.progress import printable, progress_console, working
from dinflow.pipeline.spark import class_archive
from dinflow.settings import Settings, load_settings
from dinflow.training.runtime import tensorflow_environment

# Below this, a JVM that skips its optimising compiler finishes sooner.
SMALL_INPUT_BYTES = 16 << 20
BYTES_PER_SHUFFLE_PARTITION = 4 << 20
BYTES_PER_EVENT = 30
# Below this, compiling a query and planning it again cost more than running it.
TINY_INPUT_BYTES = 1 << 20
WITHOUT_COMPILING = {
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.shuffle.partitions": "1",
}
DOING = {
    "build": "Spark is building samples",
    "check": "Spark is reading the log",
    "export": "Spark is exporting samples",
    "forget": "Spark is writing the lake again",
    "recommend": "Spark is scoring users",
    "retention": "Spark is removing old days",
    "retract": "Spark is retracting rows",
    "transitions": "Spark is building transitions",
    "update": "Spark is building samples",
}
CAUSES = {
    b"No space left on device": "found the disk full; free some space and run again",
    b"OutOfMemoryError": "ran out of memory; raise `spark.memory`",
}
JAVA_OPTIONS = "spark.driver.extraJavaOptions"


@dataclass(frozen=True)
class Submission:
    application: str
    arguments: list[str]
    conf: dict[str, str]
    """Includes `spark.master`."""
    memory: str
    environment: dict[str, str]


def submission(config: Path, command: str, options: dict[str, object], master: str | None = None) -> Submission:
    """Describe how to submit one command, by default to `spark.master`. Options that are None are left out."""
    pairs = [(key, value) for key, value in options.items() if value is not None and value is not False]
    given = [word for key, value in pairs for word in ([key] if value is True else [key, str(value)])]
    settings = load_settings(config)
    job = _submission(settings, command, master or settings.spark.master)
    job = replace(job, arguments=[command, "--config", str(config.resolve()), *given])
    return _with_java_option(job, class_archive.use_option({**os.environ, **job.environment}))


def submit(config: Path, command: str, options: dict[str, object]) -> dict[str, Any]:
    """Run one command of the application, with its output in a log file, and return its report."""
    job, log = submission(config, command, options), new_log(load_settings(config).home, "spark", command)
    environment = {**os.environ, **job.environment}
    # A build loads the most classes, and is long enough to hide the 20 seconds that archiving them takes, once.
    drafting = class_archive.draft(environment, f"-Xmx{job.memory} {job.conf.get(JAVA_OPTIONS, '')}")
    with (
        TemporaryDirectory(prefix="dinflow-") as scratch,
        log.open("wb") as output,
        working(DOING[command]),
        drafting if command in ("build", "update") else nullcontext(class_archive.Draft()) as archive,
    ):
        job, report = _with_java_option(job, archive.option), Path(scratch) / "report.json"
        line = [str(Path(environment["SPARK_HOME"]) / "bin" / "spark-submit"), "--driver-memory", job.memory]
        line += [word for key, value in job.conf.items() for word in ("--conf", f"{key}={value}")]
        line += [job.application, *job.arguments, "--report", str(report)]
        status = _wait(subprocess.Popen(line, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output))
        if status == 0:
            archive.keep()
        # The report is written last, so with one the work is done even if the JVM then fails to write its archive.
        if not report.exists():
            said = log.read_bytes()
            cause = next((cause for sign, cause in CAUSES.items() if sign in said), f"failed with status {status}")
            raise DinflowError(f"Spark {cause}. Its log is {log}")
        document: dict[str, Any] = json.loads(report.read_bytes())
        if "error" in document:
            raise (InputError if status == InputError.exit_status else DinflowError)(document["error"])
    if command != "check":
        for note in document.get("notes", []):
            progress_console.print(printable(note), style="yellow")
    return document


def _wait(process: subprocess.Popen[bytes]) -> int:
    try:
        return process.wait()
    finally:
        # Asked to stop, not killed, so that the JVM ends its Python child, which holds the lake's lock.
        process.terminate()
        process.wait()


def _with_java_option(job: Submission, option: str) -> Submission:
    if not option or not job.conf["spark.master"].startswith("local"):
        return job
    return replace(job, conf=job.conf | {JAVA_OPTIONS: f"{job.conf.get(JAVA_OPTIONS, '')} {option}"})


def _submission(settings: Settings, command: str, master: str) -> Submission:
    size = _lake_bytes(settings) if command in ("forget", "retention", "retract") else _input_bytes(settings)
    conf = {
        "spark.master": master,
        "spark.submit.deployMode": "client",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "WARN",
        # Noting each expression's line of Python takes seconds.
        "spark.python.sql.dataFrameDebugging.enabled": "false",
        # Training streams the samples, and holds one row group at a time.
        "spark.hadoop.parquet.block.size": str(16 << 20),
        # Differences between times, and zstd, take a fifth off the samples.
        "spark.hadoop.parquet.writer.version": "v2",
        "spark.sql.parquet.compression.codec": "zstd",
        # A row is a user's whole sequence, so the default batch of 4,096 can be very large.
        "spark.sql.parquet.columnarReaderBatchSize": "512",
        # Hadoop's checksum files cannot be named after a file with a colon in its name.
        "spark.hadoop.fs.file.impl": "org.apache.hadoop.fs.RawLocalFileSystem",
        **{f"spark.executorEnv.{name}": value for name, value in tensorflow_environment().items()},
    }
    if size is not None:
        conf["spark.sql.shuffle.partitions"] = str(min(4 + size // BYTES_PER_SHUFFLE_PARTITION, 400))
    if command == "check" and size is not None and size < TINY_INPUT_BYTES:
        conf |= WITHOUT_COMPILING
    environment = java_environment() | {
        "PYSPARK_PYTHON": sys.executable,
        "PYSPARK_DRIVER_PYTHON": sys.executable,
        "SPARK_HOME": _package_folder("pyspark"),
    }
    if os.environ.get("LC_ALL") in ("C", "POSIX"):
        environment["LC_ALL"] = "C.UTF-8"  # or Java cannot name a file that has an accent
    if master.startswith("local"):
        environment["SPARK_LOCAL_IP"] = "127.0.0.1"
        conf["spark.sql.sources.parallelPartitionDiscovery.threshold"] = "100000"
        if size is not None:
            quick_start = " -XX:TieredStopAtLevel=1" if size < SMALL_INPUT_BYTES else ""
            conf[JAVA_OPTIONS] = f"-XX:+UseParallelGC{quick_start}"
    application = str(Path(_package_folder("dinflow.jobs")) / "application.py")
    return Submission(application, [], conf | settings.spark.conf, settings.spark.memory, environment)


def _package_folder(name: str) -> str:
    spec = find_spec(name)
    if spec is None or spec.origin is None:
        raise DinflowError(f"{name} is not installed. Install dinflow again, with its dependencies.")
    return str(Path(spec.origin).parent)


def _lake_bytes(settings: Settings) -> int:
    """Estimate the size of the lake's events as files, since the real ones may be long gone."""
    from dinflow.lake.storage import Lake

    return BYTES_PER_EVENT * sum(day.events for day in Lake.of(settings).manifest().retained_days().values())


def _input_bytes(settings: Settings) -> int | None:
    """Sum the event files' sizes. None for a remote store, which is too slow to list once more."""
    from dinflow.lake.input_files import list_files

    if "://" in settings.events.path:
        return None
    try:
        return sum(file.size for file in list_files(settings.events.path, "events.path"))
    except InputError:
        return 0
