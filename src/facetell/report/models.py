"""A bundle, described for a person."""

from rich.table import Table

from facetell.inference.bundle import Bundle
from facetell.progress import get_results_console


def show_bundle(bundle: Bundle) -> None:
    card, photo = bundle.card, bundle.card.calibration.photo
    rows = {
        "Bundle": card.identity,
        "Directory": str(bundle.directory),
        "Network": f"{card.architecture.summary}; {card.architecture.parameters:,} parameters; {card.input.size} px",
        "Trained on": f"{', '.join(card.training.sources)}; {card.training.steps:,} steps",
        "Photo verdicts": f"likely real below {photo.real_below:.2f}, likely fake above {photo.fake_above:.2f}",
        "AUC": ", ".join(f"{rates.auc:.3f} ({split})" for split, rates in card.error_rates.items() if rates.auc),
        "Errors": card.error_summary,
        "Terms": card.terms,
    }
    table = Table.grid(padding=(0, 2))
    table.add_column(style="bold", no_wrap=True)
    table.add_column(overflow="fold")
    for name, value in rows.items():
        if value:
            table.add_row(name, value)
    get_results_console().print(table)
