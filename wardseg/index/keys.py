"""Values of any type as rows of bytes that order as the values do, channel by channel."""

import sys

import numpy as np
from numpy.typing import NDArray

# An item of over eight bytes is two numbers, which go with the more significant first.
SIGNIFICANT_FIRST = slice(None, None, -1 if sys.byteorder == "little" else 1)


def as_keys(values: NDArray) -> NDArray[np.uint8]:
    """(n, C) values as (n, bytes) keys. Equal means equal bits, so -0.0 comes before 0.0."""
    bits = _bits(np.ascontiguousarray(values))
    if values.dtype.kind in "if":
        bits = bits ^ _flips(values.dtype, np.signbit(values) if values.dtype.kind == "f" else None)
    ordered = np.ascontiguousarray(bits[..., SIGNIFICANT_FIRST], bits.dtype.newbyteorder(">"))
    return ordered.view(np.uint8).reshape(len(values), values.shape[1] * values.itemsize)


def from_keys(keys: NDArray[np.uint8], dtype: np.dtype) -> NDArray:
    """The inverse of `as_keys`."""
    stored = _bits(keys.view(dtype))
    bits = stored.view(stored.dtype.newbyteorder(">"))[..., SIGNIFICANT_FIRST]
    bits = np.ascontiguousarray(bits, stored.dtype)
    if dtype.kind in "if":
        negative = ~(bits & _flips(dtype, None)).any(axis=2) if dtype.kind == "f" else None
        bits = bits ^ _flips(dtype, negative)
    return bits.view(dtype)[..., 0]


def _bits(values: NDArray) -> NDArray:
    return values[..., None].view(f"u{min(values.itemsize, 8)}")


def _flips(dtype: np.dtype, negative: NDArray[np.bool_] | None) -> NDArray:
    """The sign bit; and every bit of a negative float, since those run backwards."""
    lowest = np.zeros(1, dtype)
    if dtype.kind == "f":
        np.negative(lowest, out=lowest)
    else:
        lowest[0] = np.iinfo(dtype).min
    sign = _bits(lowest)
    return sign if negative is None else sign | -negative[..., None].astype(sign.dtype)
