"""Everyday names for colours, by hue."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..images.spaces import hue_chroma_value
from ..index.leaves import Leaves
from ..tables import Record

HueRanges = Mapping[str, tuple[float, float]]

# HSV hue in degrees, from the first up to the second, through zero if need be.
HUES = {
    "red": (335, 15),
    "orange": (15, 41),
    "yellow": (41, 68),
    "green": (68, 170),
    "blue": (170, 260),
    "purple": (260, 335),
}
OLIVE = 57, 0.75  # from this hue on and under this value, a yellow looks green
HUELESS = ("black", "grey", "white")
FAINT = 50 / 255  # a saturation or value under this has no hue
BRIGHT = 0.8  # from this value on, what has no hue is white


def srgb_of(leaves: Leaves, values: NDArray | None = None) -> NDArray[np.float64]:
    """Some values on the leaves' scale, by default their own, as sRGB from 0 to 1."""
    if leaves.colouring is None:
        raise InputError("this needs a grey or RGB image, as uint8, uint16 or floats from 0 to 1")
    return np.clip(leaves.colouring.srgb(leaves.values if values is None else values), 0, 1)


def name_colours(
    rgb: NDArray[np.float64], ranges: HueRanges | None = None
) -> tuple[list[str], NDArray]:
    """The names, and which each sRGB colour has. Given ranges override the usual ones."""
    names = list(dict.fromkeys([*HUES, *HUELESS, "other", *(ranges or {})]))
    hue, chroma, value = hue_chroma_value(rgb)
    chosen = np.zeros(len(rgb), np.int32)

    def assign(spans: HueRanges) -> None:
        for name, (start, stop) in spans.items():
            if not (0 <= start <= 360 and 0 <= stop <= 360):
                raise InputError(f"the hues of {name} must be from 0 to 360 degrees")
            after, before = hue >= start, hue < stop
            chosen[after & before if start <= stop else after | before] = names.index(name)

    assign(HUES)
    is_olive = (chosen == names.index("yellow")) & (hue >= OLIVE[0]) & (value < OLIVE[1])
    chosen[is_olive] = names.index("green")
    chosen[np.isin(names, list(ranges or ()))[chosen]] = names.index("other")
    assign(ranges or {})
    hueless = (chroma < FAINT * value) | (value < FAINT)
    chosen[hueless] = len(HUES) + np.digitize(value[hueless], [FAINT, BRIGHT])
    return names, chosen


def families(names: list[str], chosen: NDArray, counts: NDArray) -> list[Record]:
    """The names that occur, the commonest first."""
    areas = np.bincount(chosen, counts)
    return [
        {"name": names[k], "count": int(areas[k]), "share": float(areas[k] / areas.sum())}
        for k in np.argsort(-areas, kind="stable")
        if areas[k]
    ]
