import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import unseen
from unseen import lidar, particles, ridges

few = settings(max_examples=4, deadline=None, derandomize=True, database=None)
scales, seeds = st.floats(-9, 9).map(lambda power: 10**power), st.integers(0, 99)
OUTLINES = particles.simulate(300, noise=0.003)[0]
RECORDING = ridges.simulate(300, family="chirp", rate=100)[0]
SCAN, TRUTH = lidar.simulate((20, 24), bins=300, bands=1)
PHOTONS = np.column_stack([*np.divmod(np.arange(480).repeat(np.diff(SCAN.starts)), 24), SCAN.times]).repeat(
    SCAN.counts.astype(int), axis=0
)


@cache
def fitted():
    return particles.fit(OUTLINES, body="prolate")


def assert_alike(summary, factor):
    """Rounding sends a sampler down another path, so figures agree only within their Monte Carlo error."""
    rows = ["d10", "d50", "dv50", "d32"]
    assert np.all(
        abs(summary.estimate[rows] / factor - fitted().summary.estimate[rows])
        < 0.3 * fitted().summary.sd[rows]
    )


@few
@given(scales)
def test_a_unit_of_length_only_rescales(scale):
    assert_alike(
        particles.fit(
            particles.Outlines(scale * OUTLINES.major, scale * OUTLINES.minor), body="prolate"
        ).summary,
        scale,
    )


@few
@given(seeds)
def test_the_order_of_rows_does_not_matter(seed):
    order = np.random.default_rng(seed).permutation(len(OUTLINES))
    shuffled = particles.fit(particles.Outlines(OUTLINES.major[order], OUTLINES.minor[order]), body="prolate")
    assert shuffled.summary.equals(fitted().summary)


@few
@given(scales, scales)
def test_units_of_time_and_amplitude_only_rescale(gain, pace):
    plain, scaled = (
        ridges.decompose(r).data for r in (RECORDING, ridges.Recording(gain * RECORDING.samples, 100 * pace))
    )
    assert np.allclose(scaled.frequency.values / pace, plain.frequency.values, rtol=1e-4)
    assert np.allclose(scaled.waveform.values / gain, plain.waveform.values, atol=1e-3)


def reconstructed(photons, scale=1.0):
    scan = lidar.Scan.from_photons(photons[:, 0], photons[:, 1], scale * photons[:, 2])
    return lidar.reconstruct(scan, lidar.gaussian_irf(8 * scale))


@few
@given(seeds)
def test_the_order_of_photons_does_not_matter(seed):
    assert reconstructed(np.random.default_rng(seed).permutation(PHOTONS)) == reconstructed(PHOTONS)


@pytest.mark.parametrize("scale", [4e-12, 0.25, 16])
def test_the_unit_of_tags_only_rescales(scale):
    gap = reconstructed(PHOTONS, scale).data.depth.values / scale - reconstructed(PHOTONS).data.depth.values
    assert np.nanquantile(abs(gap), 0.95) < 0.01


@settings(few, max_examples=15)
@given(st.text(st.characters(codec="utf-8")), st.integers())
def test_any_notes_and_settings_load_back_equal(note, number):
    result = replace(fitted(), diagnostics=(note,), settings={note: number, "none": None})
    with tempfile.TemporaryDirectory() as folder:
        result.save(Path(folder) / "r.nc")
        assert unseen.load(Path(folder) / "r.nc") == result
