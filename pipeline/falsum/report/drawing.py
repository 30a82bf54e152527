"""What all matplotlib figures share. None uses pyplot, so no window opens and no figure stays behind."""

from contextlib import AbstractContextManager
from io import BytesIO
from warnings import catch_warnings, filterwarnings

from matplotlib import style
from matplotlib.figure import Figure

BLUE, GREEN, GREY, RED, AMBER = "#1d4f91", "#0b7a75", "#667085", "#c8281e", "#e89b00"  # as on the page
DPI = 110


def house_style() -> AbstractContextManager:
    """On matplotlib's defaults, since the user's own settings, such as TeX for all text, may not fit."""
    return style.context(
        [
            "default",
            {
                "font.size": 9,
                "axes.titlesize": 9,
                "axes.spines.top": False,
                "axes.spines.right": False,
                "legend.frameon": False,
                "text.parse_math": False,  # names are the user's text
                "pdf.fonttype": 42,  # publishers refuse the default, Type 3
            },
        ]
    )


def png(figure: Figure, dpi: int = DPI) -> bytes:
    with house_style(), catch_warnings():
        filterwarnings("ignore", "Glyph")  # a letter that the font lacks is drawn as a box
        figure.savefig(image := BytesIO(), format="png", dpi=dpi)
    return image.getvalue()
