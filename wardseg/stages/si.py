"""SI, the paper's segmentation improvement: a better partition with as many clusters."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._ext import trees
from .._ext.forest import Forest
from .._ext.si import Improver
from ..clustering.ward import ward_inside, ward_merges
from ..parallel import Team
from .superpixels import by_label

STEPS_PER_CALL = 32
FINE = 0.01  # of the largest divisibility: parts are about a tenth of a cluster
SMALL_GAIN = 0.1  # of the error: another round is not worth its Ward


def improve_clusters(
    forest: Forest, roots: NDArray[np.int32], team: Team, *, overlapping: bool
) -> tuple[NDArray[np.int32], dict[str, Any]]:
    """Split the most divisible cluster and merge the cheapest pair, while that lowers the error.

    At the end no cluster is more divisible than the cheapest merge. Returns the new roots, and a
    record of the steps and of the error before and after.

    Clusters that are ``overlapping`` in colour, as spatial ones are, reach that stop at two or
    three times Ward's error: one split is too coarse to untangle them. For those, rounds of many
    splits and as many merges follow, each ending in SI again.
    """
    first_error = forest.error
    roots, steps = _run_to_stop(forest, roots, team)
    error = math.inf
    while overlapping and 0 < forest.error < error * (1 - SMALL_GAIN):
        error = forest.error
        roots, more = _run_to_stop(forest, _untangle(forest, roots, team), team)
        steps += more
    return roots, {"steps": steps, "error_before": first_error, "error_after": forest.error}


def _untangle(forest: Forest, roots: NDArray[np.int32], team: Team) -> NDArray[np.int32]:
    """Cut the clusters into fine parts, and make as many new ones of those by Ward, if better."""
    error = forest.error
    parts, bounds = forest._dissolve(roots, FINE * max(map(forest.divisibility, roots)))
    merges, costs = ward_merges(*forest._summarise(parts), team)
    if forest.error + np.sort(costs)[: len(parts) - len(roots)].sum() < error:
        members, bounds = by_label(trees.cheapest_groups(merges, costs, len(roots)))
        parts = parts[members]
    nodes, part_bounds = forest._dissolve(parts)
    return ward_inside(forest, nodes, part_bounds[bounds], team)


def _run_to_stop(
    forest: Forest, roots: NDArray[np.int32], team: Team
) -> tuple[NDArray[np.int32], int]:
    improver, steps, taken = Improver(forest, roots), 0, STEPS_PER_CALL
    while taken == STEPS_PER_CALL:
        team.report("SI", steps / (steps + len(roots)))  # the number of steps is not known ahead
        taken = improver.run(STEPS_PER_CALL)
        steps += taken
    team.report("SI", 1.0)
    return improver.clusters(), steps
