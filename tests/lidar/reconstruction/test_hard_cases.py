"""Scans on which the sweeps need more than the photons' likelihood."""

import numpy as np
import pytest
from accuracy.simulators import scenes

from unseen import lidar


def solve(signal, ratio, purity):
    scene = scenes.procedural_scene(1, (100, 100))
    truth = scenes.simulate(scenes.Scene(scene.depth, scene.albedo**purity), scenes.make_irf(), signal, ratio)
    return lidar.reconstruct(lidar.Scan.from_counts(truth.counts), truth.irf).data, truth.depth


@pytest.mark.parametrize(
    ("signal", "ratio", "purity", "most_wrong"),
    [
        pytest.param(1, 0.05, 1, 0.28, id="depths that are common elsewhere are likelier"),
        pytest.param(100, 1.4, 10, 0.2, id="a pulse seldom wraps around"),
    ],
)
def test_depths(signal, ratio, purity, most_wrong):
    data, depth = solve(signal, ratio, purity)
    assert np.mean(~(abs(data.depth.values - depth) < 15)) < most_wrong


def test_intervals_of_pure_colours_span_both_readings():
    data, depth = solve(100, 1.4, 10)
    assert np.mean((data.depth_low <= depth) & (depth <= data.depth_high)) > 0.852


def test_a_colour_invented_from_noise_does_not_fill_the_sky():
    scan, truth = lidar.simulate((48, 48), sky=True)
    assert (
        np.isfinite(lidar.reconstruct(scan, truth.irf).data.depth.values[np.isnan(truth.depth)]).mean() < 0.15
    )
