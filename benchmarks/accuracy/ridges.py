"""Modes and frequencies."""

import numpy as np
import peers
import soundfile
from scipy.io import loadmat

from unseen import ridges

from .harness import Figure, held, percent, slow
from .public import public
from .simulators import signals


def decompose(samples, rate=1, **options):
    return ridges.decompose(ridges.Recording(samples, rate), **options).data


def at(result, times):
    """Return the first mode's frequency at some times, NaN where it is absent."""
    frequency = result.data.frequency
    return np.interp(times, frequency.time, frequency[0]) if len(frequency) else np.full(len(times), np.nan)


def in_tune(found, true, cents=50):
    return percent(abs(1200 * np.log2(found / true)) < cents)


def paper_signal(effort):
    """The slides' three modes, at 0 dB."""
    truth = signals.paper()
    for noise, least in [("white", 12), ("impulsive", 19), ("coloured", 16)]:
        draws = [signals.observe(truth, 0, seed, noise) for seed in effort.seeds(5, 16)]
        ours = np.mean([signals.assign(truth, decompose(samples).waveform.values)[0] for samples in draws])
        peer = ""
        if effort.has_peer("ssqueezepy"):
            theirs = [signals.assign(truth, peers.peak_tracking(samples, 3))[0] for samples in draws]
            peer = f"ssqueezepy {np.mean(theirs):.1f}"
        yield Figure(f"{noise} noise: RQF, dB", ours, least, peer=peer)


def families(effort):
    """Six harder families of modes."""
    for snr, least in [(10, 17), (0, 2)]:
        counted, inside = [], {"frequency": [], "amplitude": []}
        for family in signals.FAMILIES:
            quality = []
            for seed in effort.seeds(2, 8):
                truth = signals.draw(family, seed)
                data = decompose(signals.observe(truth, snr, seed))
                rqf, match = signals.assign(truth, data.waveform.values)
                quality.append(rqf.mean())
                counted.append(data.sizes["mode"] == len(match))
                for true, found in enumerate(match):
                    if (
                        found >= 0
                        and (both := (truth.amplitude[true] > 0.2) & (data.amplitude.values[found] > 0)).any()
                    ):
                        for name, shares in inside.items():
                            shares.append(
                                held(data.isel(mode=found), name, getattr(truth, name)[true])[both].mean()
                            )
            yield Figure(f"{family.replace('_', ' ')} at {snr} dB: RQF, dB", np.mean(quality), least)
        yield Figure(f"at {snr} dB: counts right, %", percent(counted), 80 if snr else 40)
        for name, shares in inside.items():
            yield Figure(f"at {snr} dB: {name} intervals that hold, %", percent(shares), 88 if snr else 65)


def pure_noise(effort):
    """White, coloured and impulsive noise alone."""
    kinds = ("white", "coloured", "impulsive")
    modes = [
        decompose(signals.noise(1024, seed, kind)).sizes["mode"]
        for kind in kinds
        for seed in effort.seeds(12, 100)
    ]
    yield Figure("`decompose` finds a mode, %", percent(np.array(modes) > 0), high=6)


def orders(effort):
    """Four orders of a wandering shaft, with `harmonics`."""
    rng = effort.rng()
    time = np.arange(10_000) / 1000
    turns = 15 * time + time**2 - np.cos(time)
    clean = sum(np.cos(2 * np.pi * order * turns + order) / order for order in range(1, 5))
    for snr in (20, 0, -10):
        inside = []
        for _ in effort.seeds(2, 4):
            recording = ridges.Recording(
                clean + rng.normal(0, clean.std() / 10 ** (snr / 20), len(time)), 1000
            )
            data = ridges.harmonics(recording, band=(8, 50), orders=range(1, 5)).data
            inside.append(held(data, "fundamental", 15 + 2 * time + np.sin(time)))
        yield Figure(f"at {snr} dB: intervals that hold, %", percent(inside), 80)


@slow
def runners(effort):
    """Six runners' wrist pulses, with `track`, a band and the accelerometer."""
    errors = []
    for runner in range(1, 7):
        channels = loadmat(public(f"ridges/ppg_{runner:02d}.mat"))["sig"].T
        reference = loadmat(public(f"ridges/ppg_{runner:02d}_bpm.mat"))["BPM0"].ravel()
        pulse, motion = ridges.Recording(channels[:, 1:3], 125), ridges.Recording(channels[:, 3:], 125)
        hertz = ridges.track(pulse, band=(1, 3.3), interference=motion).data.frequency[0].dropna("time")
        errors.append(
            np.mean(abs(60 * np.interp(4 + 2 * np.arange(len(reference)), hertz.time, hertz) - reference))
        )
    yield Figure("error, beats a minute", np.mean(errors), high=1, peer="the best published is 0.65")


@slow
def singing(effort):
    """A singer, with a band."""
    samples, rate = soundfile.read(public("ridges/vocadito_1.wav"))
    time, pitch = np.loadtxt(public("ridges/vocadito_1_f0.csv"), delimiter=",").T
    time, pitch = time[pitch > 0], pitch[pitch > 0]
    peer = ""
    if effort.has_peer("parselmouth"):
        peer = f"Praat {in_tune(peers.praat_pitch(samples, rate, (80, 400), time), pitch):.1f}"
    found = at(ridges.track(ridges.Recording(samples, rate), band=(80, 400)), time)
    yield Figure("`track` within 50 cents, %", in_tune(found, pitch), 97, peer=peer)


@slow
def run_up(effort):
    """A real run-up, without its tachometer."""
    vibration, tacho = np.loadtxt(public("ridges/plate_runup.txt")).T
    rising = np.flatnonzero((tacho[:-1] < 0) & (tacho[1:] >= 0))
    turns = (rising - tacho[rising] / (tacho[rising + 1] - tacho[rising])) / 1280
    shaft = ridges.harmonics(
        ridges.Recording(vibration, 1280), band=(4, 70), orders=range(1, 9)
    ).data.fundamental
    error = shaft.values - np.interp(shaft.time, (turns[1:] + turns[:-1]) / 2, 1 / np.diff(turns))
    yield Figure("order 4 within 0.5 Hz, %", percent(4 * abs(error) < 0.5), 90)


@slow
def gravitational_wave(effort):
    """GW150914, with a band."""
    time, strain = np.loadtxt(public("ridges/gw150914_observed_H.txt")).T
    template = np.interp(time, *np.loadtxt(public("ridges/gw150914_template_H.txt")).T)
    found = decompose(strain, 16384, band=(20, 500)).waveform.values.sum(axis=0)
    peer = f"the strain itself {signals.rqf(template, strain):.1f}"
    yield Figure("RQF against the template, dB", signals.rqf(template, found), 8.5, peer=peer)


CASES = [paper_signal, families, pure_noise, orders, runners, singing, run_up, gravitational_wave]
