"""Tables for the terminal and for Markdown."""

from collections.abc import Sequence
from dataclasses import dataclass

from rich import box
from rich.table import Table

from facetell.progress import get_results_console
from facetell.text import escape_control_characters


@dataclass(frozen=True)
class TextTable:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()

    def show(self) -> None:
        """Print to standard output, exceeding the terminal's width rather than truncating a cell."""
        console = get_results_console()
        table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
        for index, heading in enumerate(self.header):
            table.add_column(escape_control_characters(heading), justify="right" if index else "left", no_wrap=True)
        for row in self.rows:
            table.add_row(*map(escape_control_characters, row))
        table.width = console.measure(table, options=console.options.update_width(1000)).maximum
        console.print(f"\n{escape_control_characters(self.title)}", style="bold")
        if self.rows:
            console.print(table, crop=False)
        for note in self.notes:
            console.print(escape_control_characters(note), soft_wrap=True)

    def format_markdown(self) -> str:
        lines = [self.header, ["---"] * len(self.header), *self.rows]
        grid = "".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |\n" for line in lines)
        return grid + "".join(f"\n{note}\n" for note in self.notes)
