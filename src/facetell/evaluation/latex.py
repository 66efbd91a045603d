"""Tables as LaTeX source for the booktabs and graphicx packages."""

import itertools
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from facetell.text import escape_control_characters

PREAMBLE = r"% Needs \usepackage{booktabs,graphicx}" + "\n"
_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': "''",
        "±": r"$\pm$",
        "\N{MINUS SIGN}": "$-$",
        # At the start of a row, these two would be arguments of the preceding line break.
        "[": "{[}",
        "*": "{*}",
    }
)


@dataclass(frozen=True)
class GroupedTable:
    """Each of `columns` is a group heading ("" for none) and a heading. `bold_cells` are (row, column) indices."""

    title: str
    columns: Sequence[tuple[str, str]]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str]
    bold_cells: Collection[tuple[int, int]] = ()


def escape_latex(text: str) -> str:
    return escape_control_characters(text).translate(_ESCAPES)


def _format_row(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"


def _format_header(columns: Sequence[tuple[str, str]]) -> list[str]:
    group_cells, rules, start = [], [], 1
    for group, members in itertools.groupby(group for group, _ in columns):
        width = len(list(members))
        group_cells.append(rf"\multicolumn{{{width}}}{{c}}{{{escape_latex(group)}}}")
        if group:
            rules.append(rf"\cmidrule(lr){{{start}-{start + width - 1}}}")
        start += width
    headings = _format_row([escape_latex(heading) for _, heading in columns])
    return [_format_row(group_cells), " ".join(rules), headings] if rules else [headings]


def _format_table(table: GroupedTable) -> str:
    rows = [
        _format_row(
            [
                rf"\textbf{{{escape_latex(cell)}}}" if (row_index, index) in table.bold_cells else escape_latex(cell)
                for index, cell in enumerate(row)
            ]
        )
        for row_index, row in enumerate(table.rows)
    ]
    lines = [
        r"\begin{table}[htbp]",
        r"\centering",
        rf"\caption{{{escape_latex(table.title)}}}",
        r"\smallskip",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{l{'c' * (len(table.columns) - 1)}}}",
        r"\toprule",
        *_format_header(table.columns),
        r"\midrule",
        *rows,
        r"\bottomrule",
        r"\end{tabular}}",
        rf"\par\smallskip\parbox{{\linewidth}}{{\footnotesize\raggedright {escape_latex(' '.join(table.notes))}}}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def format_latex(tables: Sequence[GroupedTable]) -> str:
    """Return one `table` environment per table, for a document to `\\input`."""
    return "\n".join([PREAMBLE, *map(_format_table, tables)])
