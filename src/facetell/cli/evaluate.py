"""facetell evaluate"""

from pathlib import Path
from typing import Annotated, Any

import typer

from facetell.cli.options import AnyCrop, Split, Where


def evaluate(
    manifests: Annotated[
        list[Path], typer.Argument(metavar="MANIFEST...", help="Manifests of face crops, or their directories.")
    ],
    model: Annotated[
        list[str] | None,
        typer.Option(metavar="[NAME=]PATH", help="A bundle or run. Repeatable; those of one NAME count as seeds."),
    ] = None,
    predictions: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[NAME=]FILE", help="Another detector's scores, or a scan's, in CSV or JSONL. Repeatable."
        ),
    ] = None,
    split: Split = "test",
    where: Where = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Default: a new directory in runs/evaluations.")
    ] = None,
    metric: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A metric for table.tex and table.md. Repeatable. Default: auc."),
    ] = None,
    pooling: Annotated[
        str, typer.Option(metavar="mean_logit|mean_probability", help="How a model's frames give a video's score.")
    ] = "mean_logit",
    unscored: Annotated[
        str, typer.Option(metavar="exclude|chance", help="Exclude samples without a score, or count them as 0.5.")
    ] = "exclude",
    figure_format: Annotated[str, typer.Option(metavar="png|pdf|svg", help="The file format of plots.")] = "png",
    robustness: Annotated[
        bool, typer.Option("--robustness", help="Also sweep compression, size, blur, noise.")
    ] = False,
    any_crop: AnyCrop = False,
    network: Annotated[
        str | None, typer.Option(metavar="MODULE:FACTORY", help="Trust a checkpoint's own code.")
    ] = None,
) -> None:
    """Measure detectors on labelled crops. Without --model or --predictions, the shipped one."""
    from facetell.datasets.selection import parse_selection
    from facetell.evaluation.evaluate import evaluate as evaluate_detectors
    from facetell.files import choose_output_directory
    from facetell.progress import messages

    # `evaluate_detectors` validates these strings.
    choices: dict[str, Any] = {
        "metrics": metric or ["auc"],
        "pooling": pooling,
        "unscored": unscored,
        "figure_format": figure_format,
    }
    result = evaluate_detectors(
        manifests,
        model or (),
        predictions=predictions or (),
        split=split,
        where={str(column): values for column, values in parse_selection(manifests, where).include.items()},
        out=choose_output_directory(out, "evaluations"),
        robustness=robustness,
        any_crop=any_crop,
        network=network,
        **choices,
    )
    result.show()
    messages.print(f"Wrote the metrics, scores, tables and plots to {result.output_directory}", soft_wrap=True)
