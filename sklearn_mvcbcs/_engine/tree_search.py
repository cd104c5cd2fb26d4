"""The beam search of section 3.2."""

import math

import numpy as np

from .compiler import compiled
from .factor import absorb, eliminate, pivot_step
from .layout import Array, Configuration, Model, Work
from .matrix import account, fetch_likely, gram_of
from .metric import (
    bound_changes,
    check_stability,
    feature_term,
    fit_term,
    gain_of,
    pivot_of,
    size_term,
    slab_prior,
)
from .random import scramble
from .vectors import copy, largest


@compiled
def _trace(nodes: Array, node: int, path: Array) -> int:
    """Write the nodes from the first level down to ``node``, and count them."""
    depth, ancestor = 0, node
    while ancestor > 0:
        depth, ancestor = depth + 1, nodes[ancestor].parent
    for k in range(depth - 1, -1, -1):
        path[k] = node
        node = nodes[node].parent
    return depth


@compiled
def load_node(
    model: Model, config: Configuration, nodes: Array, node: int, path: Array
) -> None:
    """Make a node's configuration the current one."""
    model.state.size = _trace(nodes, node, path)
    for k in range(model.state.size):
        config.features[k] = nodes[path[k]].feature
        config.slabs[k] = nodes[path[k]].slab


@compiled
def solve_node(work: Work, node: int) -> None:
    """Make a node current, and find its mean from its ancestors' rows of B."""
    model, config, tree, path = work.model, work.config, work.tree, work.scratch.path
    load_node(model, config, tree.nodes, node, path)
    for k in range(model.state.size - 1, -1, -1):
        step, row = tree.nodes[path[k]], tree.rows[path[k]]
        check_stability(work, step.slab, step.feature, step.slack)
        scale, rest = pivot_step(
            model, step.slab, step.feature, step.slack, step.overlap
        )
        for i in range(k + 1, model.state.size):
            rest -= row[config.features[i]] * config.mean[i]
        config.mean[k] = rest * scale


@compiled
def _make_room(level: Array, key: np.uint64, score: float) -> int:
    """Return a free place for a child in a sorted level, or -1 for a duplicate."""
    for k in range(len(level)):
        if level[k].key == key and level[k].score > -math.inf:
            return -1
    place = len(level) - 1
    while place > 0 and level[place - 1].score < score:
        level[place] = level[place - 1]
        place -= 1
    return place


@compiled
def _offer_children(
    model: Model,
    nodes: Array,
    parent: int,
    path: Array,
    slack: Array,
    overlap: Array,
    bounds: Array,
    level: Array,
) -> None:
    """Put a node's children into the next level, where they are among its best."""
    source, worst = nodes[parent], level[len(level) - 1]
    size_change, slop = size_term(model, len(path)), 1e-12 * abs(source.score)
    for slab in range(len(model.slabs)):
        bound_changes(model, slab, slack, overlap, source.misfit, bounds)
        for k in range(len(path)):
            bounds[nodes[path[k]].feature] = -math.inf
        while True:
            forced = len(path) < len(model.forced)
            j = model.forced[len(path)] if forced else largest(bounds)
            if not bounds[j] + source.score + size_change > worst.score - slop:
                break
            bounds[j] = -math.inf
            ridge, mean = slab_prior(model, slab, j)
            inverse_pivot = 1 / pivot_of(slack[j], ridge)
            gain = gain_of(slack[j], overlap[j], mean, inverse_pivot)
            misfit = max(source.misfit - gain, 0.0)
            log_weight = source.log_weight + size_change
            log_weight += feature_term(model, slab, j, ridge * inverse_pivot)
            score = log_weight + fit_term(model, misfit)
            if not score > worst.score:
                continue
            key = source.key ^ scramble(np.uint64(slab * len(bounds) + j))
            place = _make_room(level, key, score)
            if place >= 0:
                child = level[place]
                child.parent = parent
                child.feature = j
                child.slab = slab
                child.key = key
                child.slack, child.overlap = slack[j], overlap[j]
                child.misfit, child.log_weight, child.score = misfit, log_weight, score


@compiled
def _activate(work: Work, index: int, ancestors: Array) -> int:
    """Compute a node's candidates, and return where they are."""
    gram, model = gram_of(work), work.model
    scratch, tree = work.scratch, work.tree
    node, n_buffers = tree.nodes[index], len(tree.slack)
    # Two levels of K nodes take turns in 2 K buffers; a single path needs only one.
    here, above = (index - 1) % n_buffers, (node.parent - 1) % n_buffers
    slack, overlap, feature = tree.slack[here], tree.overlap[here], node.feature
    if here != above:
        copy(tree.slack[above], slack)
        copy(tree.overlap[above], overlap)
    if gram.slot[feature] < 0:
        bound_changes(model, node.slab, slack, overlap, node.misfit, scratch.values)
        fetch_likely(gram, feature, scratch.values, -math.inf)
    scale, solution = pivot_step(model, node.slab, feature, node.slack, node.overlap)
    row, gram_row = tree.rows[index], gram.cache[gram.slot[feature]]
    eliminate(tree.rows, ancestors, feature, gram_row, scale, scratch.weights, row)
    absorb(row, solution, 1.0, slack, overlap)
    return here


@compiled
def search(work: Work, patience: float) -> tuple[int, int]:
    """Grow the tree, and return its best node and its number of nodes.

    Each level keeps the K configurations of highest metric. The search stops at
    ``max_active``, or at a level that is ``patience`` below the best so far and no
    smaller than the current configuration. If the sampler is to follow, a node that far
    below its level's best gets no children. Nodes that are not configurations in their
    own right get a score of minus infinity.
    """
    model, target = work.model, work.target
    scratch, tree = work.scratch, work.tree
    nodes, width = tree.nodes, model.settings.beam_width
    root, of_root = nodes[0], len(tree.slack) - 1
    root.key, root.log_weight, root.misfit = 0, 0.0, model.state.whitened_energy
    root.score = fit_term(model, root.misfit)
    copy(target.diagonal, tree.slack[of_root])
    copy(target.overlap, tree.overlap[of_root])
    # Among correlated columns a laggard can still win, but the sampler finds that too.
    margin = patience if model.settings.n_sweeps else math.inf
    best, first, end = 0, 0, 1
    for depth in range(model.settings.max_active):
        if depth == len(scratch.path):
            model.state.overflow = True
            break
        level, path = nodes[end : end + width], scratch.path[:depth]
        for k in range(width):
            level[k].score = -math.inf
        hopeless = nodes[first].score - margin
        for parent in range(first, end):
            if nodes[parent].score == -math.inf or nodes[parent].score < hopeless:
                break
            _trace(nodes, parent, path)
            here = _activate(work, parent, path[: depth - 1]) if depth else of_root
            slack, overlap = tree.slack[here], tree.overlap[here]
            _offer_children(
                model, nodes, parent, path, slack, overlap, scratch.values, level
            )
            account(gram_of(work), len(slack) * (depth + 20.0) + 50.0 * width)
            if depth < len(model.forced):
                nodes[parent].score = -math.inf
        if level[0].score > nodes[best].score:
            best = end
        first, end = end, end + width
        # With little noise, all but the last feature of an exact fit lose probability.
        is_deep = depth + 1 >= model.state.size or level[0].score == -math.inf
        if is_deep and not nodes[best].score - level[0].score < patience:
            break
    return best, end
