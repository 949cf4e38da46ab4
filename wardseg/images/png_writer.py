"""PNG out, band by band: libraries compress in one thread, and want the whole image first.

Each band is deflated alone and ends on a byte, so that the bands in a row are one stream.
"""

import struct
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray

from ..errors import InputError
from .picture import Picture
from .raster import SOFTWARE, Window, full_scale

LEVEL = 3
COLOUR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}  # by channels
INDEXED, SUBTRACT = 3, 1  # a colour type, and a filter
FEW_COLOURS = 4096  # up to these, whole pixels repeat more than their differences do
LONGEST_CHUNK = 1 << 30


def write_png(path: Path, picture: Picture) -> None:
    with open(path, "wb") as file:
        file.write(b"\x89PNG\r\n\x1a\n")
        for kind, data in _Encoder(picture).chunks():
            checksum = isal_zlib.crc32(data, isal_zlib.crc32(kind))
            file.writelines([struct.pack(">I", len(data)), kind, data, struct.pack(">I", checksum)])


class _Encoder:
    def __init__(self, picture: Picture) -> None:
        self.picture, metadata, palette = picture, picture.metadata, picture.palette
        self.dtype = np.promote_types(picture.dtype, np.uint8)
        # PNG's white is always the largest value.
        self.scale = full_scale(self.dtype) / (metadata.white or full_scale(picture.dtype))
        is_keyable = metadata.nodata is not None and picture.shape[2] == 1 and self.scale == 1
        self.is_keyed = picture.has_gaps and is_keyable and not picture.has_alpha
        self.has_alpha = picture.has_alpha or (picture.has_gaps and not self.is_keyed)
        self.depth = 8 * self.dtype.itemsize
        if palette is not None:
            self.depth = next(bits for bits in (1, 2, 4, 8) if len(palette) <= 1 << bits)

    def chunks(self) -> Iterator[tuple[bytes, bytes]]:
        yield from self._header()
        picture, checksum = self.picture, 1
        yield b"IDAT", b"\x78\x5e"
        for rows, data in picture.stream(self._band, picture.bands()):
            checksum = isal_zlib.adler32(rows.data, checksum)
            for start in range(0, len(data), LONGEST_CHUNK):
                yield b"IDAT", data[start : start + LONGEST_CHUNK]
        yield b"IDAT", b"\x03\x00" + struct.pack(">I", checksum)  # an empty last block
        yield b"IEND", b""

    def _header(self) -> Iterator[tuple[bytes, bytes]]:
        picture = self.picture
        height, width, channels = picture.shape
        metadata, palette = picture.metadata, picture.palette
        kind = COLOUR_TYPES[channels + self.has_alpha] if palette is None else INDEXED
        yield b"IHDR", struct.pack(">2I5B", width, height, self.depth, kind, 0, 0, 0)
        yield b"tEXt", b"Software\0" + SOFTWARE.encode()
        if metadata.profile:
            yield b"iCCP", b"ICC Profile\0\0" + zlib.compress(metadata.profile)
        if metadata.dpi:
            per_metre = [round(dots / 0.0254) for dots in metadata.dpi]
            if max(per_metre) >= 2**31:
                raise InputError("PNG cannot hold so fine a resolution; use .tif")
            yield b"pHYs", struct.pack(">2IB", *per_metre, 1)
        if palette is not None:
            yield b"PLTE", palette.tobytes()
        if self.is_keyed:
            key = int(metadata.nodata or 0)
            yield b"tRNS", struct.pack(">H", key) if palette is None else b"\xff" * key + b"\0"

    def _band(self, window: Window) -> tuple[NDArray[np.uint8], bytes]:
        pixels = self.picture.pixels(window, self.has_alpha)
        if self.scale != 1:
            pixels = np.minimum(np.rint(pixels * self.scale), full_scale(self.dtype))
        stored = np.ascontiguousarray(pixels, self.dtype.newbyteorder(">"))
        samples = _packed(stored.reshape(len(stored), -1).view(np.uint8), self.depth)
        rows = np.zeros((len(samples), 1 + samples.shape[1]), np.uint8)
        rows[:, 1:] = samples
        if (self.picture.n_colours or FEW_COLOURS + 1) > FEW_COLOURS:
            step = stored[0, 0].nbytes
            rows[:, 0] = SUBTRACT
            rows[:, 1 + step :] -= samples[:, :-step]
        packer = zlib.compressobj(LEVEL, wbits=-15)
        return rows, packer.compress(rows.data) + packer.flush(zlib.Z_SYNC_FLUSH)


def _packed(samples: NDArray[np.uint8], depth: int) -> NDArray[np.uint8]:
    """Samples of under eight bits share bytes, the first in the highest bits."""
    if depth >= 8:
        return samples
    per_byte = 8 // depth
    packed = np.zeros((len(samples), -(-samples.shape[1] // per_byte)), np.uint8)
    for k in range(per_byte):
        part = samples[:, k::per_byte]
        packed[:, : part.shape[1]] |= part * np.uint8(1 << 8 - depth * (k + 1))
    return packed
