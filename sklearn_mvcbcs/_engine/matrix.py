"""The engine's one view of the measurement matrix: products, and Gram rows.

A dense matrix is applied here. Any other is applied by a Python function, through
the same call that lets a long fit notice Ctrl-C.
"""

from .callback import call_python
from .compiler import compiled
from .layout import Array, Matrix, Record, Work
from .vectors import fill, multiply_rows, subtract_rows

PAUSE, GRAM_ROWS, SUBTRACT_FIT, CORRELATE_CHANGE = range(4)
_WORK_BETWEEN_PAUSES = 5e8  # Multiply-adds: a tenth of a second or so.


@compiled
def gram_of(work: Work) -> Matrix:
    """Return the matrix whose Gram rows the current model needs."""
    return work.whitened if work.model.state.whitening else work.plain


@compiled
def account(matrix: Matrix, work: float) -> None:
    """Count work done, and now and then give Python a turn to handle signals."""
    state: Record = matrix.state
    state.work += work
    if state.work > _WORK_BETWEEN_PAUSES:
        state.work = 0.0
        call_python(state.handle, PAUSE, 0, 0)


@compiled
def forget(matrix: Matrix) -> None:
    """Empty the cache."""
    fill(matrix.slot, -1)
    fill(matrix.owner, -1)
    matrix.state.cursor = 0


@compiled
def fetch(matrix: Matrix, count: int) -> None:
    """Cache the Gram rows of the first ``count`` wanted features, over the oldest."""
    state = matrix.state
    if state.cursor + count > len(matrix.cache):
        state.cursor = 0
    first = state.cursor
    state.cursor += count
    for k in range(count):
        if matrix.owner[first + k] >= 0:
            matrix.slot[matrix.owner[first + k]] = -1
        matrix.owner[first + k] = matrix.wanted[k]
        matrix.slot[matrix.wanted[k]] = first + k

    if len(matrix.columns) == 0:
        call_python(state.handle, GRAM_ROWS, 0, count)
        return
    for k in range(count):
        column, left = matrix.columns[matrix.wanted[k]], matrix.gathered[k]
        for i in range(len(left)):
            left[i] = column[i].conjugate()
        for i in range(len(matrix.row_weights)):
            left[i] *= matrix.row_weights[i]
    multiply_rows(matrix.gathered[:count], matrix.columns, matrix.cache[first:])
    state.work += (count + 4.0) * matrix.columns.size / 4


@compiled
def locate(matrix: Matrix, features: Array, k: int) -> int:
    """Return the slot of ``features[k]``'s row; a miss fetches the next ones too."""
    if matrix.slot[features[k]] < 0:
        count = 0
        for later in range(k, len(features)):
            if matrix.slot[features[later]] < 0 and count < len(matrix.wanted):
                matrix.wanted[count] = features[later]
                count += 1
        fetch(matrix, count)
    return matrix.slot[features[k]]


@compiled
def fetch_likely(matrix: Matrix, feature: int, priority: Array, least: float) -> None:
    """Cache a feature's row, and those of highest ``priority`` above ``least``.

    A pass over a large matrix costs little more for many rows than for one.
    """
    wanted = matrix.wanted
    wanted[0] = feature
    count = 1
    for j in range(len(priority) if len(wanted) > 1 else 0):
        if priority[j] > least and matrix.slot[j] < 0 and j != feature:
            count = min(count + 1, len(wanted))
            place = count - 1
            while place > 1 and priority[wanted[place - 1]] < priority[j]:
                wanted[place] = wanted[place - 1]
                place -= 1
            wanted[place] = j
            if count == len(wanted):
                least = priority[wanted[count - 1]]
    fetch(matrix, count)


@compiled
def subtract_fit(work: Work, first: int, end: int) -> None:
    """Subtract a range of active columns, times ``config.coef``, from the residual."""
    plain, features, coef = (
        work.plain,
        work.config.features[first:end],
        work.config.coef,
    )
    if len(plain.columns) == 0:
        call_python(plain.state.handle, SUBTRACT_FIT, first, end)
    else:
        subtract_rows(work.target.residual, plain.columns, features, coef[first:])


@compiled
def _copy_rows(work: Work, rows: Array) -> bool:
    """Keep minus the conjugates of these rows, and say whether there was room.

    The same wild rows change time and again, and they lie scattered in the columns.
    """
    state, slot, copies = work.model.state, work.outliers.slot, work.outliers.copies
    if len(rows) > len(copies):
        return False
    for k in range(len(rows)):
        i = rows[k]
        if slot[i] < 0:
            if state.n_copies == len(copies):
                fill(slot, -1)
                state.n_copies = 0
                return False
            slot[i], row = state.n_copies, copies[state.n_copies]
            state.n_copies += 1
            for j in range(len(row)):
                row[j] = -work.plain.columns[j, i].conjugate()
    return True


@compiled
def correlate_change(work: Work, count: int) -> None:
    """Update the correlations for ``count`` changes; this may overwrite ``changed``."""
    plain, out = work.plain, work.target.correlations
    rows, values = work.outliers.changed, work.outliers.change
    if len(plain.columns) == 0:
        call_python(plain.state.handle, CORRELATE_CHANGE, 0, count)
        return
    if _copy_rows(work, rows[:count]):
        for k in range(count):
            rows[k] = work.outliers.slot[rows[k]]
        subtract_rows(out, work.outliers.copies, rows[:count], values)
    else:
        for j in range(len(out)):
            column = plain.columns[j]
            total = out[j]
            for k in range(count):
                total += column[rows[k]].conjugate() * values[k]
            out[j] = total
    plain.state.work += 4.0 * len(out) * count
