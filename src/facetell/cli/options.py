"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Overrides = Annotated[
    list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help="Settings to change, such as optim.rate=1e-4.")
]
Model = Annotated[
    str | None,
    typer.Option("--model", metavar="BUNDLE", help="A bundle's directory, or hf:owner/name. Default: the shipped one."),
]
RetinaFace = Annotated[
    Path | None,
    typer.Option("--retinaface", metavar="WEIGHTS", help="Detect faces with these RetinaFace weights, not MTCNN."),
]
TrustList = Annotated[
    Path | None,
    typer.Option("--trust-list", metavar="PEM", help="Certificates of the trusted signers of Content Credentials."),
]
Timeout = Annotated[
    float, typer.Option("--timeout", min=1, metavar="SECONDS", help="Fail a file after so long without progress.")
]
Workers = Annotated[
    int | None,
    typer.Option(min=1, help="Files to process in parallel. Default: one per core, up to 8, as memory allows."),
]
Ray = Annotated[str | None, typer.Option("--ray", metavar="ADDRESS", help="Run on a Ray cluster, or on 'local'.")]
Out = Annotated[Path, typer.Option("--out", metavar="DIR", help="The output directory.")]
Seed = Annotated[int, typer.Option(min=0, help="Seeds every random choice.")]
Split = Annotated[str, typer.Option(help="train, val, test or all. A manifest without splits is used whole.")]
Where = Annotated[list[str] | None, typer.Option(metavar="COLUMN=A,B", help="Only rows with these values. Repeatable.")]
AnyCrop = Annotated[bool, typer.Option("--any-crop", help="Score crops whose settings differ from the bundle's.")]
Crops = Annotated[Path, typer.Argument(metavar="MANIFEST", help="A manifest of face crops, or their directory.")]
