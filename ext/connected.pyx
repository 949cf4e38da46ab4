"""Connected Ward: always merge the cheapest pair of regions that touch.

Each region has an entry: its cheapest partner when it last looked, and the cost. Of any pair, the
one that changed later saw the other, so the least entry that still holds is the cheapest pair. An
entry is 64 bits, the cost's leading ones and then the region's name.

Entries wait in batches, sorted, so that their memory can be fetched ahead. Those that arise within
a batch's range go through a small heap.

A region's neighbours lie in a chain of segments, ``(next, size, names...)``, one for each leaf at
first. A merge joins two chains, and a scan brings the names up to date and packs them.

A *hub* has very many neighbours, and hands its pairs to them. Scanning a hub after each small
merge takes quadratic time, so once an allowance is spent it is scanned only when it has grown by
about one part in 256. Merges at a hub are then the cheapest to within about one percent.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport UINT64_MAX, uint32_t, uint64_t
from libc.string cimport memcpy

from .common cimport node_t, pool_means, prefetch, size_type, ward_cost

import numpy as np

cdef enum:
    HUB = 96  # neighbours
    END = 0  # of a chain; an empty segment lies there
    AHEAD = 4  # entries between the steps of fetching


cdef struct Region:  # with three channels, one line of cache
    uint64_t entry  # UINT64_MAX if it has none
    double weight
    node_t parent  # towards the region that it is now part of
    node_t partner  # once it has merged away: the other part's `lowest`
    node_t lowest  # of its leaves: its name in the forest
    uint32_t mark  # the scan that last met it; once it has merged away, the number of that merge
    uint32_t chain
    node_t degree  # at least its number of neighbours


cdef inline double* mean_of(Region* region) noexcept nogil:
    return <double*>(region + 1)


cdef inline uint64_t bits_of(double value) noexcept nogil:
    cdef uint64_t bits = 0
    memcpy(&bits, &value, 8)
    return bits


cdef inline size_type earlier_row(size_type k) noexcept nogil:
    """The step to the k-th touching pixel earlier in raster order; the last two are diagonal."""
    return 0 if k == 0 else -1


cdef inline size_type earlier_column(size_type k) noexcept nogil:
    return 0 if k == 1 else 1 if k == 3 else -1


@cython.final
cdef class Merger:
    """The regions of a label image. ``describe`` them all, ``start``, and ``run`` batches."""

    cdef size_type size, dims, n_merges, n_live, n_waiting
    cdef double[:, ::1] regions  # a Region, then its mean
    cdef uint32_t[::1] segments
    cdef node_t[::1] live  # names, some of which may have merged away
    cdef uint64_t[::1] heap
    cdef uint64_t names  # the mask of an entry's name
    cdef uint64_t limit  # entries up to this belong to the running batch
    cdef uint32_t clock  # counts scans
    cdef public long long allowance  # of neighbours that scans of hubs may still visit

    def __init__(self, const node_t[:, ::1] labels, size_type size, size_type dims, bint diagonal):
        self.size, self.dims, self.names = size, dims, (1 << int(size).bit_length()) - 1
        width = sizeof(Region) // 8 + dims
        memory = np.zeros(size * width + 8)
        offset = -memory.ctypes.data % 64 // 8
        self.regions = memory[offset:offset + size * width].reshape(size, width)
        self.live = np.arange(size, dtype=np.int32)
        self.heap = np.empty(size // 4 + 16, np.uint64)
        self.n_live, self.allowance = size, 10_000_000 + 4 * size
        cdef size_type name, used = 2
        cdef Region* region
        with nogil:
            self.visit_borders(labels, diagonal, False)
            for name in range(size):
                used += 2 + self.at(name).degree
        if used >= 2 ** 32:
            raise MemoryError("too many borders between regions")
        self.segments, used = np.zeros(used, np.uint32), 2
        with nogil:
            for name in range(size):
                region = self.at(name)
                region.parent = region.lowest = <node_t>name
                region.chain, region.entry = <uint32_t>used, UINT64_MAX
                used += 2 + region.degree
            self.visit_borders(labels, diagonal, True)

    def describe(self, size_type first, const double[:, ::1] points, const double[::1] weights):
        """Give some regions, from ``first`` on, their values and weights."""
        cdef size_type k
        for k in range(points.shape[0]):
            self.at(first + k).weight = weights[k]
            memcpy(mean_of(self.at(first + k)), &points[k, 0], self.dims * sizeof(double))

    def start(self, size_type first, size_type stop):
        """Find the first partners of some regions."""
        cdef size_type name
        with nogil:
            for name in range(first, stop):
                self.scan(<node_t>name)

    def next_batch(self, size_type most):
        """About ``most`` of the least entries, sorted; none when nothing is left to merge."""
        cdef size_type count = 0, k, kept = 0
        cdef size_type step = self.n_live // 1024 + 1
        names = np.asarray(self.live)[:self.n_live:step]
        sample = np.sort(np.asarray(self.regions)[names, 0].view(np.uint64))
        self.limit = min(int(sample[min(most // step, len(sample) - 1)]), UINT64_MAX - 1)
        if most >= self.n_live:
            self.limit = UINT64_MAX - 1
        batch_array = np.empty(self.n_live + 1, np.uint64)
        cdef uint64_t[::1] batch = batch_array
        cdef Region* region
        with nogil:
            for k in range(self.n_live):
                prefetch(self.at(self.live[min(k + 16, self.n_live - 1)]))
                region = self.at(self.live[k])
                batch[count], self.live[kept] = region.entry, self.live[k]
                count += region.entry <= self.limit
                kept += region.parent == self.live[k]
            self.n_live = kept
        batch_array[:count].sort()
        return batch_array[:count]

    def run(self, const uint64_t[::1] batch, tick):
        """Make the merges that a batch leads to, and return how many have been made in all."""
        cdef size_type k = 0, turn = 0
        self.n_waiting = 0
        with nogil:
            # A full heap ends the batch early; the regions still have their entries.
            while (k < batch.shape[0] or self.n_waiting) and self.n_waiting < self.heap.shape[0]:
                turn += 1
                if turn % 65536 == 0:
                    with gil:
                        tick()
                if self.n_waiting and (k == batch.shape[0] or self.heap[0] < batch[k]):
                    self.settle(self.pop())
                else:
                    if k + 4 * AHEAD < batch.shape[0]:
                        self.fetch(&batch[k])
                    self.settle(batch[k])
                    k += 1
        return self.n_merges

    def finish(self):
        """The merges as roots of a forest, then those that would join the islands; the islands."""
        cdef size_type name, joined = self.n_merges
        cdef Region* region
        self.segments = self.live = self.heap = None
        merges_array = np.zeros((self.size - 1, 2), np.int32)
        cdef node_t[:, ::1] merges = merges_array
        with nogil:
            for name in range(self.size):
                region = self.at(name)
                if region.parent != name:
                    merges[region.mark, 0] = min(region.lowest, region.partner)
                    merges[region.mark, 1] = max(region.lowest, region.partner)
                elif region.lowest:
                    merges[joined, 1] = region.lowest
                    joined += 1
        return merges_array, self.size - self.n_merges

    cdef inline Region* at(self, size_type name) noexcept nogil:
        return <Region*>&self.regions[name, 0]

    cdef void visit_borders(
        self, const node_t[:, ::1] labels, bint diagonal, bint fill
    ) noexcept nogil:
        """Count each region's borders or, with segments made for those counts, list them."""
        cdef size_type y, x, k, row, column
        cdef node_t a, b
        for y in range(labels.shape[0]):
            for x in range(labels.shape[1]):
                a = labels[y, x]
                for k in range(4 if diagonal else 2):
                    row, column = y + earlier_row(k), x + earlier_column(k)
                    if row < 0 or not 0 <= column < labels.shape[1]:
                        continue
                    b = labels[row, column]
                    if a == b or a < 0 or b < 0:
                        continue
                    if fill:
                        self.append(a, b)
                        self.append(b, a)
                    else:
                        self.at(a).degree += 1
                        self.at(b).degree += 1

    cdef inline void append(self, node_t name, node_t neighbour) noexcept nogil:
        cdef size_type segment = self.at(name).chain
        self.segments[segment + 2 + self.segments[segment + 1]] = neighbour
        self.segments[segment + 1] += 1

    cdef inline node_t find(self, node_t name) noexcept nogil:
        cdef Region* region = self.at(name)
        while region.parent != name:
            name = self.at(region.parent).parent
            region.parent = name
            region = self.at(name)
        return name

    cdef inline double cost(self, Region* a, Region* b) noexcept nogil:
        if self.dims == 3:
            return ward_cost(mean_of(a), a.weight, mean_of(b), b.weight, 3)
        return ward_cost(mean_of(a), a.weight, mean_of(b), b.weight, self.dims)

    cdef inline uint64_t entry_for(self, node_t name, double cost) noexcept nogil:
        return bits_of(cost) & ~self.names | name

    cdef inline void fetch(self, const uint64_t* entries) noexcept nogil:
        """Ask for the memory that coming entries need; each step uses what the last one fetched."""
        cdef Region* region = self.at(entries[3 * AHEAD] & self.names)
        prefetch(self.at(entries[4 * AHEAD] & self.names))
        prefetch(self.at(region.partner))
        prefetch(&self.segments[region.chain])
        region = self.at(entries[2 * AHEAD] & self.names)
        prefetch(&self.segments[self.at(region.partner).chain])
        prefetch(&self.segments[self.segments[region.chain]])
        region = self.at(entries[AHEAD] & self.names)
        if region.entry == entries[AHEAD]:
            self.fetch_neighbours(region.chain)
            self.fetch_neighbours(self.at(region.partner).chain)

    cdef inline void fetch_neighbours(self, size_type segment) noexcept nogil:
        """The first few of a chain's first two segments."""
        cdef size_type k, _
        for _ in range(2):
            for k in range(min(self.segments[segment + 1], 8)):
                prefetch(self.at(self.segments[segment + 2 + k]))
            segment = self.segments[segment]
        prefetch(&self.segments[segment])

    cdef void settle(self, uint64_t entry) noexcept nogil:
        """Merge if an entry still holds, and else let its region look again."""
        cdef node_t name = <node_t>(entry & self.names), partner
        cdef Region* region = self.at(name)
        cdef double cost
        if region.entry != entry:
            return
        partner = self.find(region.partner)
        if partner != name:
            cost = self.cost(region, self.at(partner))
            if self.allowance < 0 and max(region.degree, self.at(partner).degree) > HUB:
                cost *= 0.99
            if self.entry_for(name, cost) <= entry:
                self.merge(name, partner)
                return
        self.scan(name)

    cdef void merge(self, node_t a, node_t b) noexcept nogil:
        if self.at(a).degree < self.at(b).degree:
            a, b = b, a
        cdef Region* keeper = self.at(a)
        cdef Region* joiner = self.at(b)
        cdef double weight = keeper.weight + joiner.weight
        cdef size_type segment = joiner.chain, k
        cdef bint is_slight = (
            self.allowance < 0 and keeper.degree > HUB >= joiner.degree
            and bits_of(weight) >> 44 == bits_of(keeper.weight) >> 44
        )
        joiner.partner, joiner.mark = keeper.lowest, <uint32_t>self.n_merges
        self.n_merges += 1
        pool_means(
            mean_of(keeper), keeper.weight, mean_of(joiner), joiner.weight, self.dims,
            mean_of(keeper)
        )
        keeper.weight, keeper.lowest = weight, min(keeper.lowest, joiner.lowest)
        keeper.degree += joiner.degree
        joiner.parent, joiner.entry = a, UINT64_MAX
        while True:
            for k in range(self.segments[segment + 1] if is_slight else 0):
                self.hand_over(a, self.find(self.segments[segment + 2 + k]))
            if self.segments[segment] == END:
                break
            segment = self.segments[segment]
        self.segments[segment], keeper.chain = keeper.chain, joiner.chain
        # After a slight merge a hub keeps its entry, unless that was for the pair just merged.
        if not is_slight or (self.find(keeper.partner) == a and keeper.entry != UINT64_MAX):
            self.scan(a)

    cdef void scan(self, node_t name) noexcept nogil:
        """Bring a region's neighbours up to date, and give it a new entry."""
        cdef Region* region = self.at(name)
        cdef Region* other
        cdef size_type segment = region.chain, target = segment, filled = 0, k
        cdef bint is_hub = region.degree > HUB
        cdef node_t neighbour, best = name
        cdef double cost, least = INFINITY
        self.clock += 1
        self.allowance -= region.degree if is_hub else 0
        region.mark, region.degree, region.entry = self.clock, 0, UINT64_MAX
        while segment != END:
            prefetch(&self.segments[self.segments[segment]])
            for k in range(self.segments[segment + 1]):
                neighbour = self.find(self.segments[segment + 2 + k])
                other = self.at(neighbour)
                if other.mark == self.clock:
                    continue
                other.mark = self.clock
                region.degree += 1
                while filled == self.segments[target + 1]:
                    target, filled = self.segments[target], 0
                self.segments[target + 2 + filled] = neighbour
                filled += 1
                if is_hub:
                    self.hand_over(name, neighbour)
                    continue
                cost = self.cost(region, other)
                best, least = neighbour if cost < least else best, min(cost, least)
            segment = self.segments[segment]
        self.segments[target], self.segments[target + 1] = END, <uint32_t>filled
        if best != name:
            self.offer(name, best, least)

    cdef inline void hand_over(self, node_t hub, node_t neighbour) noexcept nogil:
        """Let a hub's neighbour answer for their pair, unless it is a hub too."""
        if neighbour == hub:
            return
        if self.at(neighbour).degree > HUB:
            hub, neighbour = neighbour, hub
        self.offer(neighbour, hub, self.cost(self.at(hub), self.at(neighbour)))

    cdef inline void offer(self, node_t name, node_t partner, double cost) noexcept nogil:
        cdef uint64_t entry = self.entry_for(name, cost)
        cdef size_type place = self.n_waiting
        if entry >= self.at(name).entry:
            return
        self.at(name).entry, self.at(name).partner = entry, partner
        if entry <= self.limit and place < self.heap.shape[0]:
            self.n_waiting += 1
            while place and self.heap[(place - 1) >> 1] > entry:
                self.heap[place] = self.heap[(place - 1) >> 1]
                place = (place - 1) >> 1
            self.heap[place] = entry

    cdef uint64_t pop(self) noexcept nogil:
        self.n_waiting -= 1
        cdef uint64_t least = self.heap[0], moved = self.heap[self.n_waiting]
        cdef size_type place = 0, child = 1
        while child < self.n_waiting:
            child += self.heap[child + 1] < self.heap[child]  # at worst this reads `moved` itself
            if self.heap[child] >= moved:
                break
            self.heap[place] = self.heap[child]
            place, child = child, 2 * child + 1
        self.heap[place] = moved
        return least
