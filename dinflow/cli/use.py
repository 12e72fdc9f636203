"""`dinflow recommend` and `dinflow serve`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from dinflow.cli.export import writable
from dinflow.cli.options import DEFAULT_CONFIG, AsJson, Config, Day, PolicyName, console, emit_json

Top = Annotated[int | None, typer.Option(min=1, max=1000, metavar="K", help="Items for each user; 10 by default.")]
Out = Annotated[Path | None, typer.Option(metavar="FILE", help="By default, recommendations/DAY.parquet under home.")]
Port = Annotated[int, typer.Option("--port", min=1, max=65535, metavar="PORT", help="The port to listen on.")]
Host = Annotated[str, typer.Option(metavar="ADDRESS", help="Beyond loopback, DINFLOW_TOKEN must hold a token.")]


def recommend(
    config: Config = DEFAULT_CONFIG, day: Day = None, top: Top = None, out: Out = None, as_json: AsJson = False
) -> None:
    """Write the champion's best items for each recently active user to Parquet."""
    from dinflow.pipeline.spark.submit import submit

    report = submit(config, "recommend", {"--day": day, "--top": top, "--out": out and writable(out)})
    if as_json:
        emit_json(report)
        return
    by = f"the rule {report['rule']}, as there is no champion" if report["rule"] else f"version {report['version']}"
    lines = [f"Wrote {report['rows']:,} items for {report['users']:,} users, by {by}, to {report['out']}"]
    for each in report["evaluations"]:
        lines.append(
            f"The lists of {each['day']}, for the {each['users']:,} users who took something the day after: "
            f"hit rate at 10 {each['hit_rate_at_10']:.4f} (most popular: {each['popular_hit_rate_at_10']:.4f}), "
            f"nDCG at 10 {each['ndcg_at_10']:.4f} ({each['popular_ndcg_at_10']:.4f})."
        )
    console.print("\n".join(lines), soft_wrap=True)


def serve(
    config: Config = DEFAULT_CONFIG, port: Port = 8000, host: Host = "127.0.0.1", policy: PolicyName = "ranker"
) -> None:
    """Answer requests with the champion, and log their feedback, until Ctrl-C."""
    from dinflow.service.server import serve as run
    from dinflow.settings import load_settings

    run(
        load_settings(config),
        policy,
        host,
        port,
        os.environ.get("DINFLOW_TOKEN"),
        lambda text: console.print(text, soft_wrap=True),
    )
