"""A damaged file gives WardsegError or the right picture, and a failed save harms nothing."""

import json
import shutil
import signal
import subprocess
import sys
import zlib
from pathlib import Path

import h5py
import numpy as np
import pytest

import wardseg
from wardseg.parallel import Team
from wardseg.storage.saving import Store

NAMES = [
    "leaves/values",
    "leaves/counts",
    "leaves/weights",
    "forest/parent_offset",
    "levels/start",
    "levels/error",
    "images/0/index",
    "images/0/alpha",
]
VERSION_1 = Path(__file__).parent / "data" / "version-1.h5"
VERSION_2 = VERSION_1.with_name("version-2.h5")


def contents(path):
    with wardseg.load(path) as hierarchy:
        slices = [one.slice(n) for one in hierarchy for n in (1, 7, 10**6)]
        pictures = [(a.image().tobytes(), a.labels.tobytes(), a.table()) for a in slices]
        return (
            pictures,
            hierarchy.errors().tolist(),
            hierarchy.to_linkage(9).tolist(),
            hierarchy.info(),
        )


@pytest.fixture
def path(tmp_path):
    return Path(shutil.copy(VERSION_1, tmp_path))


def test_format_version_1_opens_whole():
    y, x = np.indices((36, 40))
    image = np.dstack([7 * y, 6 * x, x * y % 251, np.minimum(20 * (x + y), 255)]).astype(np.uint8)
    hierarchy = wardseg.load(VERSION_1)
    assert np.array_equal(hierarchy.slice(10**6).image(), image)
    assert (hierarchy.info()["space"], hierarchy.info()["balance"]) == ("lab", 0.5)
    with h5py.File(VERSION_1) as file:
        assert np.array_equal(hierarchy.errors(1024), file["levels/error"])
    assert zlib.crc32(hierarchy.slice(7).labels.tobytes()) == 2156742138
    assert zlib.crc32(hierarchy.slice(1200).labels.tobytes()) == 3415221678


def test_format_version_2_opens_whole():
    y, x = np.indices((36, 40))
    image = np.dstack([7 * y, 6 * x, x * y % 251]).astype(np.uint8)
    with wardseg.load(VERSION_2) as hierarchy:
        assert (hierarchy.sources, hierarchy.lossless) == (["image-0", "image-1"], False)
        seven = hierarchy.slice(7)
        assert np.array_equal(seven[1].labels, seven[0].labels[:9])
        assert set(hierarchy[0]._image.overviews) == {4, 16, 64}
        gaps = np.concatenate([one.palette[one.labels] - image[: one.shape[0]] for one in seven])
        assert seven.rmse == pytest.approx(np.sqrt(np.mean(gaps**2)))
        assert zlib.crc32(seven[0].labels.tobytes()) == 2511127110
        assert zlib.crc32(hierarchy[0].slice(200).image().tobytes()) == 1919008419


@pytest.mark.parametrize("original", [VERSION_1, VERSION_2])
def test_flipped_bits_and_truncation(path, original):
    shutil.copy(original, path)
    whole, expected, rng = path.read_bytes(), contents(path), np.random.default_rng(0)
    refused = 0
    for trial in range(500):
        data = bytearray(whole if trial % 7 else whole[: rng.integers(1, len(whole))])
        for _ in range(rng.integers(1, 3)):
            data[rng.integers(len(data))] ^= 1 << rng.integers(8)
        path.write_bytes(data)
        try:
            assert contents(path) == expected
        except wardseg.WardsegError:
            refused += 1
    assert refused > 300


def rewrite(file, name, how, other):
    data, checksums, chunk = file[name][:], file[name].attrs["crc32"], file[name].chunks
    settings = {"chunks": chunk, "shuffle": True, "compression": 1}
    del file[name]
    if how == "value":
        data.flat[3] += 1
        file.create_dataset(name, data=data, **settings)
    elif how == "shape":
        file.create_dataset(name, data=np.concatenate([data, data]), **settings)
    elif how == "type":
        file.create_dataset(name, data=data.view(f"S{data.itemsize}"), **settings)
    elif how == "no chunks":
        file.create_dataset(name, data.shape, data.dtype, **settings)
    elif how == "group":
        file.create_group(name)
    elif how == "external storage":
        data.tofile(other.with_suffix(".bin"))
        file.create_dataset(name, data.shape, data.dtype, external=str(other.with_suffix(".bin")))
    elif how == "virtual":
        layout = h5py.VirtualLayout(data.shape, data.dtype)
        layout[:] = h5py.VirtualSource(other, name, data.shape)
        file.create_virtual_dataset(name, layout)
    else:
        if how == "link":
            file[name] = h5py.ExternalLink(other, name)
        return
    file[name].attrs["crc32"] = checksums


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    "how",
    [
        "value",
        "shape",
        "type",
        "no chunks",
        "group",
        "external storage",
        "virtual",
        "link",
        "absent",
    ],
)
def test_well_formed_but_wrong(path, name, how):
    other = Path(shutil.copy(path, path.with_name("other.h5")))
    with h5py.File(path, "r+") as file:
        rewrite(file, name, how, other)
    with pytest.raises(wardseg.WardsegError, match="damaged"):
        contents(path)


@pytest.mark.parametrize("name", NAMES)
def test_wrong_contents_with_right_checksums_never_crash(path, name):
    rng, refused = np.random.default_rng(0), 0
    for _ in range(25):
        shutil.copy(VERSION_1, path)
        with h5py.File(path, "r+") as file, Team() as team:
            data = file[name][:]
            data.flat[rng.integers(data.size, size=4)] = rng.choice([0, -1, 1, 2, 10**9], 4)
            del file[name]
            Store(file, team).write(name, data)
        try:
            with wardseg.load(path) as hierarchy:
                assert len(hierarchy.forest()) > 0
                assert hierarchy.slice(9).refine().labels.max() < 9
            contents(path)
        except wardseg.WardsegError:
            refused += 1
    assert refused or name in ("leaves/values", "images/0/alpha")  # any byte is a value


def test_wrong_headers(path):
    def header(change):
        with h5py.File(VERSION_1) as file:
            text = json.dumps(change(json.loads(file.attrs["header"]))).encode()
        return {"header": np.bytes_(text), "header_crc32": zlib.crc32(text)}

    for attributes, message in [
        ({"version": 3}, "newer"),
        ({"version": "one"}, "damaged"),
        ({"format": "other"}, "not a wardseg"),
        ({"header": np.bytes_(b"{}")}, "damaged"),
        (header(lambda h: []), "damaged"),
        (header(lambda h: h | {"images": [{"shape": [10**9, 10**9, 4]}]}), "damaged"),
        (
            header(lambda h: h | {"space": {"name": "lab", "channel_weights": [1]}}),
            "channel_weights",
        ),
    ]:
        shutil.copy(VERSION_1, path)
        with h5py.File(path, "r+") as file:
            file.attrs.update(attributes)
        with pytest.raises(wardseg.WardsegError, match=message):
            wardseg.load(path)


def test_saving_over_a_file_that_a_reader_holds(path, hierarchy):
    with h5py.File(path) as reader:
        hierarchy.save(path)
        assert reader["images/0/index"][:].shape == (36, 40)
    assert wardseg.load(path).shape == hierarchy.shape


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's cap on file size")
@pytest.mark.parametrize("cap", [100, 3000, 200_000])
@pytest.mark.parametrize("killed", [False, True])
def test_a_full_disk_or_a_kill_leaves_the_earlier_file(path, cap, killed):
    program = f"""
import resource, signal, numpy, wardseg, wardseg.storage.saving
hierarchy = wardseg.build(numpy.random.default_rng(0).integers(0, 99, (300, 300, 3)))
signal.signal(signal.SIGXFSZ, signal.SIG_DFL if {killed} else signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, ({cap}, {cap}))
try:
    hierarchy.save({str(path)!r})
except wardseg.WardsegError as error:
    print(error)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert path.read_bytes() == VERSION_1.read_bytes()
    assert (done.returncode, done.stderr) == (-signal.SIGXFSZ if killed else 0, "")
    assert killed or ("cannot be written" in done.stdout and len(list(path.parent.iterdir())) == 1)
