"""facetell models"""

from pathlib import Path
from typing import Annotated

import typer


def models(
    bundles: Annotated[
        list[str] | None, typer.Argument(metavar="[BUNDLE]...", help="Default: the shipped one, and those in runs/.")
    ] = None,
    networks: Annotated[bool, typer.Option("--networks", help="List the networks that can be trained.")] = False,
    card: Annotated[bool, typer.Option("--card", help="Print the model card as Markdown.")] = False,
) -> None:
    """Check and describe bundles."""
    from facetell.inference.bundle import DEFAULT, open_bundle
    from facetell.report.model_card import render_model_card
    from facetell.report.models import show_bundle

    if networks:
        from facetell.networks import list_names

        print(*list_names(), sep="\n")
        return
    trained = [] if card else sorted(map(str, Path("runs").glob("*/bundle")))
    for index, name in enumerate(bundles or [DEFAULT, *trained]):
        bundle = open_bundle(name)
        for file in bundle.card.checksums:
            bundle.read(file)
        if index:
            print()
        if card:
            print(render_model_card(bundle.card), end="")
        else:
            show_bundle(bundle)
