"""Modes and frequencies."""

import json

import numpy as np
import peers
import soundfile
from scipy.io import loadmat

from unseen import ridges

from .harness import Figure, held, percent, seen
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
        peer = f"ssqueezepy {best_peak_tracking(truth, draws):.1f}" if effort.has_peer("ssqueezepy") else ""
        yield Figure(f"{noise} noise: RQF, dB", ours, least, peer=peer)


def best_peak_tracking(truth, draws):
    def score(**settings):
        return np.mean([signals.assign(truth, peers.peak_tracking(one, 3, **settings))[0] for one in draws])

    return peers.best_of(score, squeezed=(False, True), spread=(10, 20, 30), half_width=(2, 3, 5, 10))[0]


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
            yield Figure(
                f"at {snr} dB: {name} intervals that hold where a mode is found, %",
                percent(shares),
                88 if snr else 65,
            )


def pure_noise(effort):
    """White, coloured and impulsive noise alone."""
    kinds = ("white", "coloured", "impulsive")
    modes = [
        decompose(signals.noise(1024, seed, kind)).sizes["mode"]
        for kind in kinds
        for seed in effort.seeds(12, 100)
    ]
    yield Figure("`decompose` finds a mode, %", percent(np.array(modes) > 0), high=6)


def silence(effort):
    """Bursts of a sweep in noise, noise alone, and random walks."""
    rng, time = effort.rng(), np.arange(8000)
    sounding = abs(time % 4000 - 2000) < 1000
    bursts = sounding * np.cos(0.6 * time + 3e-5 * time**2) + rng.normal(0, 0.7, len(time))
    present = np.isfinite(at(ridges.track(ridges.Recording(bursts)), time))
    yield Figure("`track` rightly present or absent, %", percent(present == sounding), 92)
    noises = [
        ridges.Recording(signals.noise(8000, seed, kind))
        for kind in ("white", "coloured", "impulsive")
        for seed in effort.seeds(2, 6)
    ]
    for method in (ridges.track, ridges.pitch):
        false = [np.isfinite(at(method(noise), time)) for noise in noises]
        yield Figure(f"`{method.__name__}` has a frequency in noise, % of the time", percent(false), high=3)
    walks = [decompose(rng.normal(size=2000).cumsum()).sizes["mode"] > 0 for _ in effort.seeds(5, 20)]
    yield Figure("`decompose` finds a mode in a random walk, %", percent(walks), high=20)


def voices(effort):
    """Voices drawn at random, from 0.002 to 0.06 cycles a sample and from 0 to 30 dB, with no settings."""
    right, inside, time = [], [], np.arange(16_000)
    for seed in effort.seeds(12, 60):
        rng = np.random.default_rng(seed)
        usual = np.exp(rng.uniform(np.log(0.002), np.log(0.06)))
        true = usual * (1 + rng.uniform(0, 0.15) * np.sin(time * usual * rng.uniform(0.02, 0.12)))
        sizes = rng.uniform(0.2, 1, 7) * np.arange(1, 8) ** -rng.uniform(0, 1.5)
        sizes[0] *= rng.choice([1, 0.1, 0])
        voice = sum(
            size * np.cos(2 * np.pi * (k * true.cumsum() + rng.random())) for k, size in enumerate(sizes, 1)
        )
        result = ridges.pitch(
            ridges.Recording(voice + rng.normal(0, voice.std() / 10 ** rng.uniform(0, 1.5), len(time)))
        )
        right.append(in_tune(at(result, time), true))
        inside += list(held(result.data, "frequency", np.interp(result.data.time, time, true))[0])
    yield Figure("`pitch` within 50 cents, %", np.mean(right), 90)
    yield Figure("intervals that hold, %", percent(inside), 90)


def whistles(effort):
    """Whistles with a harmonic, at random times in noise, with `events`."""
    rng, count, time = effort.rng(), len(effort.seeds(12, 50)), np.arange(8000)
    sound, starts = (
        rng.normal(0, 0.4, 40_000 * count),
        40_000 * np.arange(count) + rng.integers(1000, 25_000, count),
    )
    for start in starts:
        phase = (
            2
            * np.pi
            * np.cumsum(rng.uniform(0.08, 0.18) + 0.04 * np.sin(time / rng.uniform(1500, 4000) + start))
        )
        sound[start:][: len(time)] += np.cos(phase) + 0.5 * np.cos(2 * phase)
    found = ridges.events(ridges.Recording(sound)).data
    fits = (abs(found.start.values - starts[:, None]) < 800) & (abs(found.duration.values - len(time)) < 1600)
    yield Figure("calls that are one event, %", percent(fits.sum(axis=1) == 1), 90)
    yield Figure("events for each call", found.sizes["event"] / count, high=1.1)


def pitch_scores(found, true):
    """Return the per cent of voiced frames that are right, and of unvoiced frames that have a pitch."""
    return in_tune(found[true > 0], true[true > 0]), percent(found[true == 0] > 0)


def pitch_peers(effort, clips, band, true):
    """Describe each peer's two scores, at the voicing threshold that gets the most frames right."""
    texts = [[], []]
    for name, module, hear in [
        ("Praat", "parselmouth", peers.praat_pitch),
        ("SwiftF0", "swift_f0", peers.swift_pitch),
    ]:

        def score(threshold, hear=hear):
            found = np.concatenate(
                [hear(sound, rate, band, times, threshold) for sound, rate, times in clips]
            )
            right, false = pitch_scores(found, true)
            return right * np.mean(true > 0) - false * np.mean(true == 0), right, false

        if effort.has_peer(module):
            (_, *scores), _ = peers.best_of(score, threshold=(0.1, 0.2, 0.3, 0.4, 0.5, 0.7))
            for text, value in zip(texts, scores, strict=True):
                text.append(f"{name} {value:.1f}")
    return ["; ".join(text) for text in texts]


@seen
def speech(effort):
    """24 sentences against a laryngograph, with `pitch` from 50 to 500 Hz."""
    rng, band = effort.rng(), (50, 500)
    paths = sorted(public("ridges/speech").glob("*.wav"))
    references = [np.loadtxt(path.with_suffix(".f0ref")) for path in paths]
    true = np.concatenate(references)
    for snr, least in [(None, 82), (0, 72), (-5, 60)]:
        clips = []
        for path, reference in zip(paths, references, strict=True):
            sound, rate = soundfile.read(path)
            sound += 0 if snr is None else rng.normal(0, sound.std() / 10 ** (snr / 20), len(sound))
            clips.append((sound, rate, 0.015 * np.arange(len(reference))))
        found = [
            at(ridges.pitch(ridges.Recording(sound, rate), band=band), times) for sound, rate, times in clips
        ]
        right, false = pitch_scores(np.concatenate(found), true)
        name, others = "clean" if snr is None else f"at {snr} dB", pitch_peers(effort, clips, band, true)
        yield Figure(f"{name}: voiced frames within 50 cents, %", right, least, peer=others[0])
        yield Figure(f"{name}: unvoiced frames with a pitch, %", false, high=6, peer=others[1])


@seen
def bats(effort):
    """A real bat, with `events`, against the boxes that come with it."""
    boxes = json.loads(public("ridges/bat_myotis.json").read_text())["annotation"]
    found = ridges.events(ridges.read(public("ridges/bat_myotis.wav"))).data
    tall = np.array(
        [(box["start_time"], box["end_time"]) for box in boxes if box["high_freq"] - box["low_freq"] > 40_000]
    )
    shared = np.minimum(found.stop.values, tall[:, 1:]) - np.maximum(found.start.values, tall[:, :1])
    yield Figure("sweeps that are one event, %", percent(np.sum(shared > np.diff(tall) / 3, axis=1) == 1), 80)
    yield Figure("events for each box", found.sizes["event"] / len(boxes), high=1.5)


def orders(effort):
    """Four orders of a wandering shaft, with `harmonics`, their numbers and a band."""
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


@seen
def runners(effort):
    """Six runners' wrist pulses, with `track`, a band and the accelerometer."""
    errors, missing = [], []
    for runner in range(1, 7):
        channels = loadmat(public(f"ridges/ppg_{runner:02d}.mat"))["sig"].T
        reference = loadmat(public(f"ridges/ppg_{runner:02d}_bpm.mat"))["BPM0"].ravel()
        pulse, motion = ridges.Recording(channels[:, 1:3], 125), ridges.Recording(channels[:, 3:], 125)
        found = ridges.track(pulse, band=(1, 3.3), interference=motion).data.frequency[0]
        hertz = np.interp(4 + 2 * np.arange(len(reference)), found.time, found)
        # With no answer, one knows only the band.
        errors.append(np.mean(abs(60 * np.nan_to_num(hertz, nan=2.15) - reference)))
        missing.append(percent(np.isnan(hertz)))
    yield Figure("error, beats a minute", np.mean(errors), high=1, peer="the best published is 0.65")
    yield Figure("no answer, scored as the band's middle, % of the time", np.mean(missing))


@seen
def singing(effort):
    """A singer, with a band."""
    samples, rate = soundfile.read(public("ridges/vocadito_1.wav"))
    time, pitch = np.loadtxt(public("ridges/vocadito_1_f0.csv"), delimiter=",").T
    others = pitch_peers(effort, [(samples, rate, time)], (80, 400), pitch)
    right, false = pitch_scores(
        at(ridges.track(ridges.Recording(samples, rate), band=(80, 400)), time), pitch
    )
    yield Figure("`track`: voiced frames within 50 cents, %", right, 97, peer=others[0])
    yield Figure("`track`: unvoiced frames with a pitch, %", false, peer=others[1])


@seen
def run_up(effort):
    """A real run-up, with eight orders and a band, but no tachometer."""
    vibration, tacho = np.loadtxt(public("ridges/plate_runup.txt")).T
    rising = np.flatnonzero((tacho[:-1] < 0) & (tacho[1:] >= 0))
    turns = (rising - tacho[rising] / (tacho[rising + 1] - tacho[rising])) / 1280
    shaft = ridges.harmonics(
        ridges.Recording(vibration, 1280), band=(4, 70), orders=range(1, 9)
    ).data.fundamental
    error = shaft.values - np.interp(shaft.time, (turns[1:] + turns[:-1]) / 2, 1 / np.diff(turns))
    yield Figure("order 4 within 0.5 Hz, %", percent(4 * abs(error) < 0.5), 90)


@seen
def gravitational_wave(effort):
    """GW150914, with a band."""
    time, strain = np.loadtxt(public("ridges/gw150914_observed_H.txt")).T
    template = np.interp(time, *np.loadtxt(public("ridges/gw150914_template_H.txt")).T)
    found = decompose(strain, 16384, band=(20, 500)).waveform.values.sum(axis=0)
    peer = f"the strain itself {signals.rqf(template, strain):.1f}"
    yield Figure("RQF against the template, dB", signals.rqf(template, found), 8.5, peer=peer)


CASES = [
    paper_signal,
    families,
    pure_noise,
    silence,
    voices,
    whistles,
    speech,
    bats,
    orders,
    runners,
    singing,
    run_up,
    gravitational_wave,
]
