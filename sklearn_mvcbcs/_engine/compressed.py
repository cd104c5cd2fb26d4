"""Reading a few rows of a CSR matrix, or a few columns of a CSC one."""

from .compiler import entry_point
from .layout import Array


@entry_point
def add_lines(
    starts: Array, places: Array, data: Array, lines: Array, weights: Array, out: Array
) -> None:
    """Add weighted lines to ``out``. SciPy would first build a matrix of them."""
    for k in range(len(lines)):
        for entry in range(starts[lines[k]], starts[lines[k] + 1]):
            out[places[entry]] += weights[k] * data[entry]
