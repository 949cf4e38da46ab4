"""Connected Ward, in which only clusters that touch may merge."""

import numpy as np
from numpy.typing import NDArray

from .._ext.connected import Merger
from .._ext.forest import Forest
from .._ext.ordering import tree_order
from ..clustering.tree import Head, Tree
from ..index.distinct import find_distinct, renumber
from ..index.leaves import Leaves
from ..index.subject import Indexed
from ..parallel import Team, spans

STEP = 1 << 16  # leaves or links in one call
BATCH_SHARE = 6  # a batch takes one in so many of the regions


def connected_tree(indexed: Indexed, connectivity: int, team: Team) -> Tree:
    """The tree over an image's flat regions.

    Costs may fall from one merge to the next, so the tree carries the order of all its cuts.
    """
    image, leaves, _ = indexed
    index = np.asarray(image.index)
    merges, islands = _merges(index, leaves, connectivity, team)
    forest = Forest(*leaves.part(slice(None)).lean(), _trusted=True, _team=team)
    for span in spans(len(merges), STEP):
        team.report("linking", span.start / len(merges))
        forest._link_plainly(merges[span])
    forest._forget_means()  # nearly every pixel is a leaf, so memory counts
    ranks = find_distinct(leaves.values[:, None], None, team).numbers.ravel()
    numbers, order, parents, arcs = tree_order(forest, leaves.counts, team, ranks=ranks)
    costs = forest._costs_of(arcs)
    del forest, ranks
    places = np.empty_like(arcs)
    places[arcs] = np.arange(len(arcs), dtype=np.int32)
    starts = np.append(np.int32(0), places[merges[::-1, 1]])
    renumber(index, numbers, team)
    return Tree(
        leaves.take(order, team), parents, costs, Head(starts, np.empty(0)), connectivity, islands
    )


def _merges(
    index: NDArray[np.int32], leaves: Leaves, connectivity: int, team: Team
) -> tuple[NDArray[np.int32], int]:
    dims = leaves.part(slice(1)).points.shape[1]
    merger = Merger(index, len(leaves), dims, connectivity == 8)
    for span in spans(len(leaves), STEP):
        part = leaves.part(span)
        merger.describe(span.start, part.points, part.weights)
    for span in spans(len(leaves), STEP):
        merger.start(span.start, span.stop)
    made = 0
    while len(batch := merger.next_batch(max((len(leaves) - made) // BATCH_SHARE, 256))):
        team.report("connected Ward", made / len(leaves))
        made = merger.run(batch, team.tick)
    return merger.finish()
