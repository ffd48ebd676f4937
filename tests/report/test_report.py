import os
import re
import shutil
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from matplotlib.figure import Figure

from unseen import batch, lidar, particles, ridges
from unseen.core.diagnostics import note, warning
from unseen.core.files import Source

HOSTILE = r"<script>alert(1)</script> $\frac{$"


@cache
def made(kind):
    if kind == "particles":
        y, x = np.mgrid[:200, :200]
        frames = [np.hypot(x % 40 - 20, (y % 40 - 20) * stretch) < 8 + x // 40 for stretch in (1, 1.2)]
        result = particles.fit(particles.measure(frames, unit=HOSTILE), body="oblate")
    elif kind == "lidar":
        scan, truth = lidar.simulate((24, 32), bins=300)
        result = lidar.reconstruct_layers(replace(scan, bin_width=1e-11), truth.irf)
    else:
        result = ridges.decompose(ridges.simulate(rate=8000)[0])
    return replace(result, source=Source(HOSTILE + "n" * 200, "0" * 64))


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        assert not os.environ.get("CI"), "CI must install Chromium."
        pytest.skip("Chromium is not on PATH.")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.mark.parametrize("kind", ["particles", "lidar", "ridges"])
def test_a_report_is_quiet_offline_and_fits_a_phone(browser, tmp_path, kind):
    made(kind).report(tmp_path / "report.html")
    page, complaints, requests = browser.new_page(viewport={"width": 360, "height": 700}), [], []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda what: complaints.append(what))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address := (tmp_path / "report.html").as_uri())
    assert not complaints and [url for url in requests if not url.startswith("data:")] == [address]
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert HOSTILE in page.inner_text("h1") and page.locator("script").count() == 0
    drawn = page.evaluate(
        "[...document.images].map(image => image.naturalWidth > 0 && image.width > 300 && image.alt)"
    )
    assert drawn == [panel.title for panel in made(kind).panels()]


@pytest.mark.parametrize("kind", ["particles", "lidar", "ridges"])
def test_every_axis_names_its_unit(kind):
    for panel in made(kind).panels():
        figure = Figure()
        panel.draw_on(axes := figure.add_subplot())
        labels = [axes.get_xlabel(), *(chart.get_ylabel() for chart in figure.axes)]
        assert all(re.search(r"\(.+\)$", label) for label in labels), panel.title


def test_warnings_lead_the_page_with_their_remedies(browser, tmp_path):
    doubt = warning("doubt", HOSTILE, "--band 1 2")
    replace(made("ridges"), diagnostics=(note("aside", "Folded away."), doubt)).report(tmp_path / "a.html")
    page = browser.new_page()
    page.goto((tmp_path / "a.html").as_uri())
    assert (
        HOSTILE in page.inner_text(".verdict.doubtful") and page.inner_text(".verdict code") == "--band 1 2"
    )
    assert "Folded away." not in page.inner_text("body") and "mode_1_frequency" in page.inner_text("body")
    page.wait_for_load_state("networkidle")
    lengths = page.evaluate("[...document.querySelectorAll('audio')].map(one => one.duration)")
    assert lengths == pytest.approx([500 / 8000] * 5, abs=0.05)


def test_a_batch_page_puts_the_doubtful_first(rng, tmp_path):
    np.save(tmp_path / "a_tone.npy", np.cos(0.5 * np.arange(2000)))
    np.save(tmp_path / "b_noise.npy", rng.normal(size=2000))
    (tmp_path / "c_<b>.npy").write_text("not an array")
    batch.run(batch.Analysis(ridges.read, ridges.track), sorted(tmp_path.glob("*.npy")), tmp_path / "out")
    page = (tmp_path / "out/summary.html").read_text()
    assert page.index("c_&lt;b&gt;") < page.index("b_noise") < page.index("a_tone") and "<b>" not in page
    assert "0.0795" in page and 'alt="mode_1_frequency"' in page
