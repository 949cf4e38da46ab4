"""Builds on a cluster of worker processes, on loopback."""

import os
import signal

import numpy as np
import pytest
import tifffile
from distributed import Client, LocalCluster
from PIL import Image

import wardseg


@pytest.fixture(scope="module")
def client():
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture
def sources(photo, tmp_path):
    large = np.tile(photo, (12, 13, 1))
    large[..., 0] += np.arange(large.shape[1], dtype=np.uint8) // 64
    tifffile.imwrite(tmp_path / "large.tif", large, tile=(256, 256))
    for k in range(10):
        Image.fromarray(photo[k::10]).save(tmp_path / f"{k}.png")
    return sorted(tmp_path.iterdir())


def assert_same(ours, local):
    assert ours.info() == local.info()
    assert np.array_equal(ours.errors(), local.errors())
    for one, other in zip(ours.slice(50), local.slice(50), strict=True):
        assert np.array_equal(one.labels, other.labels)


@pytest.mark.parametrize("options", [{}, {"max_leaves": 900, "space": "lab"}])
def test_a_cluster_gives_the_local_result(client, sources, options):
    count = len(client.cluster.scheduler.transition_log)
    assert_same(
        wardseg.build(sources, executor=client, **options), wardseg.build(sources, **options)
    )
    assert len(client.cluster.scheduler.transition_log) > count + 2 * len(sources)


@pytest.mark.parametrize("stage", ["counting colours", "writing"])
def test_a_killed_worker_changes_nothing(client, sources, stage):
    client.wait_for_workers(2)
    victims = [min(client.run(os.getpid).values())]

    def progress(name, done):
        if name == stage and done > 0.2 and victims:
            os.kill(victims.pop(), signal.SIGKILL)

    assert_same(wardseg.build(sources, executor=client, progress=progress), wardseg.build(sources))
    assert not victims


def test_the_command_with_relative_paths(client, run, small):
    assert run("build", "in.png", "-o", "a.h5", "--scheduler", client.scheduler.address)[0] == 0
    assert np.array_equal(
        wardseg.load("a.h5").slice(9).labels, wardseg.build(small).slice(9).labels
    )
    status, _, messages = run(
        "build", "in.png", "no.png", "-o", "a.h5", "--scheduler", client.scheduler.address
    )
    assert (status, "no.png" in messages) == (1, True)
