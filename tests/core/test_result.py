import matplotlib
import pytest

import unseen
from unseen import lidar, particles, ridges

matplotlib.use("agg")


def made(instrument):
    if instrument == "particles":
        return particles.fit_abc(particles.simulate(200)[0], steps=400, seed=2**70)
    if instrument == "ridges":
        return ridges.pseudo_bayes(ridges.simulate(real=False)[0], count=2)
    scan, truth = lidar.simulate((12, 16), bins=300)
    return lidar.stochastic_em(scan, truth.irf)


@pytest.mark.parametrize("instrument", ["particles", "lidar", "ridges"])
def test_a_result_loads_back_equal_and_shows_itself(instrument, tmp_path):
    result = made(instrument)
    result.save(tmp_path / "r.nc")
    loaded = unseen.load(tmp_path / "r.nc")
    assert loaded == result and repr(loaded) == repr(result)
    assert all("units" in array.attrs for array in loaded.data.values())
    assert [axes.get_title("left") for axes in loaded.plot().axes if axes.get_title("left")] == [
        p.title for p in result.panels()
    ]
    assert result.summary.index[0] in loaded._repr_html_()
