import numpy as np
import pytest

from unseen.particles.imaging import contours
from unseen.particles.imaging.judging import POINTS, Verdict
from unseen.particles.imaging.regions import Region


def test_a_bent_grain_keeps_its_outline_where_it_touches_a_neighbour():
    arc = np.exp(1j * np.linspace(-2, 2, 60))
    contour = contours.evenly_spaced(np.r_[30 * arc, 20 * arc[::-1]], 120)
    region = Region(1, contour, contour.real < 29.5, 1, 5, False)
    whole = Verdict(1, 1, np.zeros(POINTS)).completed(region, contour)
    assert contours.area(whole) == pytest.approx(2 * (30**2 - 20**2), 0.02)
    assert contours.perimeter(whole) == pytest.approx(4 * (30 + 20) + 20, 0.03)


def test_an_outline_that_crosses_itself_still_has_an_ellipse():
    turn = np.exp(1j * np.linspace(0, 2 * np.pi, 32))
    _, major, minor, _ = contours.equivalent_ellipses(np.r_[10 * turn, 19 - 9 * turn.conj()])
    assert np.pi / 4 * major * minor == pytest.approx(np.pi * (100 - 81), 0.01)


def test_a_crescent_grows_into_its_disc():
    horn = np.arccos(11 / 20)  # Where a neighbour 22 away crosses the outline.
    shown = 20 * np.exp(1j * np.linspace(horn, 2 * np.pi - horn, 200))
    bite = 22 - 20 * np.exp(1j * np.linspace(horn, -horn, 100))
    contour = contours.evenly_spaced(np.r_[shown, bite], 128)
    centre, rays = contour.mean(), contour[:: 128 // POINTS] - contour.mean()
    along = (centre.conjugate() * rays).real / abs(rays) ** 2
    growth = np.log(np.sqrt(along**2 + (400 - abs(centre) ** 2) / abs(rays) ** 2) - along)
    whole = Verdict(1, 1, growth).completed(Region(1, contour, abs(contour) > 19.9, 1, 10, False), contour)
    assert contours.area(whole) == pytest.approx(400 * np.pi, 0.01)
    assert contours.perimeter(whole) == pytest.approx(40 * np.pi, 0.01)
