"""The style and file output of all figures."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from facetell.files import write_atomically

# Okabe and Ito's palette, which stays distinct with colour-blind vision.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999"]
STYLE: Any = {
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": "medium",
    "legend.frameon": False,
    "legend.fontsize": "small",
    "pdf.fonttype": 42,  # TrueType: publishers reject the default Type 3 fonts.
    "text.parse_math": False,  # A dollar sign in a name stays text.
}


@contextmanager
def create_figure(
    path: Path, title: str, shape: tuple[int, int], axes_inches: tuple[float, float], **subplot_options: Any
) -> Iterator[Any]:
    """Yield an array of axes of `shape` (rows, columns), then save it in the format of `path`'s suffix."""
    (row_count, column_count), (width, height) = shape, axes_inches
    with mpl.rc_context(STYLE):
        figure = Figure((max(5.5, width * column_count), height * row_count + 0.5), layout="constrained")
        figure.suptitle(title, wrap=True)
        yield figure.subplots(row_count, column_count, squeeze=False, **subplot_options)
        with write_atomically(path) as temporary_path:
            figure.savefig(temporary_path, format=path.suffix.removeprefix("."), dpi=120)
