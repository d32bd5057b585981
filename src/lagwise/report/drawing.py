"""What the pictures of one data set share: colours, safe labels and the way to bytes."""

import base64
import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import matplotlib
import numpy as np

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

POSITIVE, NEGATIVE, NEUTRAL, INK, GAP = "#b2182b", "#2166ac", "#39566b", "#1c2733", "#f6c667"
UNSIGNED, HIDDEN, RULE = "#5c5c5c", "#d98e04", "#9aa5b1"
# Okabe and Ito's, which colour-blind readers can tell apart, less the yellow that white hides.
_STYLE = {
    "axes.edgecolor": RULE,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 9,
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "lagwise",
    "text.color": INK,
    "text.parse_math": False,  # a column may be called "$ spent in $"
    "text.usetex": False,
}
_UNDATED = {
    "pdf": {"CreationDate": None},
    "svg": dict.fromkeys(["Date", "Creator", "Format", "Type"]),
}


@contextmanager
def drawing_style() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        # The page shows such characters in the browser's own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def measure(text: str, points: float) -> np.ndarray:
    """The width and height of `text`, in points."""
    from matplotlib.font_manager import FontProperties
    from matplotlib.textpath import text_to_path

    font, lines = FontProperties(size=points), text.split("\n")
    widths = [text_to_path.get_text_width_height_descent(line, font, False)[0] for line in lines]
    return np.array([max(widths), 1.2 * points * len(lines)])


def add_axes(figure: "Figure", left: float, bottom: float, width: float, height: float) -> "Axes":
    """Axes at a place in points. Matplotlib's layout engines would draw everything twice."""
    across, up = figure.get_size_inches() * 72
    return figure.add_axes((left / across, bottom / up, width / across, height / up))


def render(figure: "Figure", kind: str) -> bytes:
    """The figure as png, pdf or svg; the same figure gives the same bytes."""
    content = io.BytesIO()
    dpi = min(200, 5000 / max(figure.get_size_inches()))
    with drawing_style():
        figure.savefig(content, format=kind, dpi=dpi, metadata=_UNDATED.get(kind))
    return content.getvalue()


def as_address(content: bytes, kind: str = "image/svg+xml") -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
