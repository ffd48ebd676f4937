"""Modes and frequencies."""

import json

import numpy as np
import pandas as pd
import peers
import soundfile
from scipy.io import loadmat
from scipy.signal import fftconvolve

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


def any_ridge(effort):
    """One ridge of any length, frequency and swing, from -5 to 40 dB, with pauses or none, with `track`."""
    inside, right = [], []
    for seed in effort.seeds(20, 100):
        rng = np.random.default_rng(seed)
        length, usual, swing = np.exp(rng.uniform(np.log([4000, 0.008, 0.001]), np.log([40_000, 0.35, 0.3])))
        turn = np.linspace(0, 2 * np.pi, int(length))
        true = usual * (1 + swing * np.sin(rng.uniform(0.2, 2) * turn + seed))
        sounding = np.sin(rng.uniform(0.7, 3) * turn + seed) > rng.choice([-0.3, -1])
        noise = rng.normal(0, 10 ** (rng.uniform(-40, 5) / 20) / np.sqrt(2), len(true))
        data = ridges.track(ridges.Recording(sounding * np.cos(2 * np.pi * true.cumsum()) + noise)).data
        frames = data.time.values.astype(int)
        inside.append(held(data, "frequency", true[frames])[0, sounding[frames]].mean())
        right.append(np.mean(np.isfinite(data.frequency[0]) == sounding[frames]))
    yield Figure("intervals that hold, %", percent(inside), 92)
    yield Figure("the same, in the worst recording", 100 * min(inside), 50)
    yield Figure("rightly present or absent, %", percent(right), 95)


def faint_ridges(effort):
    """Three wandering ridges, each at -12.5 dB, with `track` and their count."""
    time, inside = np.arange(20_000), []
    for seed in effort.seeds(8, 40):
        rng = np.random.default_rng(seed)
        swings = np.sin(rng.uniform(3e-4, 1e-3, (3, 1)) * time + rng.uniform(0, 7, (3, 1)))
        true = np.array([[0.08], [0.2], [0.33]]) + 0.025 * swings
        sound = np.cos(2 * np.pi * true.cumsum(axis=1)).sum(axis=0) + rng.normal(0, 3, len(time))
        data = ridges.track(ridges.Recording(sound), count=3).data
        inside.append(held(data, "frequency", true[:, data.time.values.astype(int)]).mean())
    yield Figure("each ridge's own interval holds, %", percent(inside), 90, 99)
    yield Figure("the same, in the worst recording", 100 * min(inside), 75)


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


def voice_over(effort, nuisance):
    scores, time = [], np.arange(30_000)
    for seed in effort.seeds(5, 40):
        rng = np.random.default_rng(seed)
        true = rng.uniform(0.005, 0.015) * (1 + 0.2 * np.sin(time / rng.uniform(500, 2000)))
        true *= np.sin(time / rng.uniform(700, 1500)) > 0
        sound = buzz(rng, true.cumsum()) * (true > 0) + nuisance(rng, time) + rng.normal(0, 0.005, len(time))
        scores.append(pitch_scores(at(ridges.pitch(ridges.Recording(sound)), time), true))
    right, false = np.mean(scores, axis=0)
    yield Figure("`pitch` within 50 cents, %", right, 90)
    yield Figure("pauses with a pitch, %", false, high=10)


def buzz(rng, cycles):
    return sum(rng.uniform(0.3, 1) / k * np.sin(2 * np.pi * k * cycles) for k in range(1, 7))


def hum(effort):
    """A voice with pauses, over a hum that is 6 to 30 dB fainter, with no settings."""
    yield from voice_over(
        effort, lambda rng, time: buzz(rng, rng.uniform(0.002, 0.006) * time) * 10 ** rng.uniform(-1.5, -0.3)
    )


def sway(effort):
    """The same voice over a pure tone, some four octaves lower and up to 14 dB louder."""

    def tone(rng, time):
        return rng.uniform(0.3, 2) * np.sin(2 * np.pi * rng.uniform(3e-4, 9e-4) * time + np.sin(time / 7000))

    yield from voice_over(effort, tone)


def plucks(effort):
    """A note that dies away by 10 to 50 dB, its overtones the faster, with `pitch` and no settings."""
    inside, time = [], np.arange(20_000)
    for seed in effort.seeds(6, 40):
        rng = np.random.default_rng(seed)
        usual, vibrato, end = np.exp(rng.uniform(np.log([0.006, 1e-4, 0.003]), np.log([0.05, 0.05, 0.3])))
        true = usual * (1 + vibrato * np.sin(time * usual * rng.uniform(0.02, 0.3)))
        note = sum(
            np.cos(2 * np.pi * k * true.cumsum()) * np.geomspace(1, end ** (k**0.5), len(time)) / k
            for k in range(1, 6)
        )
        data = ridges.pitch(ridges.Recording(note + rng.normal(0, end / 20, len(time)))).data
        inside.append(held(data, "frequency", np.interp(data.time, time, true)).mean())
    yield Figure("intervals that hold in the worst recording, %", 100 * min(inside), 90)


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


def any_call(effort):
    """Calls of any frequency, length, shape and spacing, from 10 to 60 dB, with `events`."""
    right, total, inside = 0, 0, []
    for seed in effort.seeds(20, 100):
        rng = np.random.default_rng(seed)
        usual, cycles, pause, warble = np.exp(
            rng.uniform(np.log([0.002, 60, 0.12, 0.001]), np.log([0.3, 2000, 5, 0.2]))
        )
        along = np.linspace(0, 1, int(np.clip(cycles / usual, 400, 50_000)))
        true = usual * (
            1 + rng.uniform(-0.5, 0.5) * (along - 0.5) + warble * np.sin(rng.uniform(3, 12) * along)
        )
        phase = 2 * np.pi * (true.cumsum() - true / 2)
        call = sum(np.sin(k * phase) / k for k in range(1, rng.integers(2, 8)) if k * true.max() < 0.49)
        gap = np.zeros(int(pause * len(call)) + 300)
        sound = np.r_[np.tile(np.r_[gap, call * np.hanning(len(call)) ** 0.3], 3), gap]
        data = ridges.events(
            ridges.Recording(sound + rng.normal(0, 10 ** rng.uniform(-3, -0.5), len(sound)))
        ).data
        starts = len(gap) + (len(gap) + len(call)) * np.arange(3)
        right += 2 * matched(np.c_[data.start, data.stop], np.c_[starts, starts + len(call)], 1 / 2)
        total += 3 + data.sizes["event"]
        since = data.contour_time.values % (len(gap) + len(call)) - len(gap)
        holds = held(data, "contour_frequency", np.interp(since, np.arange(len(true)), true))
        inside.append(holds.mean() if holds.size else 0)
    yield Figure("F1, where a match shares half the union", right / total, 0.95)
    yield Figure("contours' intervals that hold, %", percent(inside), 88)


def duets(effort):
    """Two whistles that overlap in time, or one with a clear echo, with `events`."""
    along, counts = np.linspace(0, 1, 4000), []
    for seed in effort.seeds(10, 60):
        rng = np.random.default_rng(seed)
        usual = rng.uniform(0.04, 0.12) * np.array([[1], [rng.uniform(1.6, 3)]])
        frequency = usual * (1 + 0.15 * np.sin(rng.uniform(2, 6, (2, 1)) * along + rng.uniform(0, 7, (2, 1))))
        first, second = np.hanning(len(along)) ** 0.3 * np.sin(2 * np.pi * frequency.cumsum(axis=1))
        duet, echoed = rng.normal(0, 10 ** rng.uniform(-2.5, -1), (2, 40_000))
        duet[10_000:14_000] += first
        duet[10_000 + rng.integers(-2500, 2500) :][:4000] += rng.uniform(0.4, 1) * second
        echoed[10_000:14_000] += first
        echoed[10_000 + rng.integers(1000, 8000) :][:4000] += rng.uniform(0.03, 0.1) * first
        counts.append(
            [ridges.events(ridges.Recording(sound)).data.sizes["event"] for sound in (duet, echoed)]
        )
    in_duets, with_echoes = np.transpose(counts)
    yield Figure("duets that are two events, %", percent(in_duets == 2), 90 if effort.full else 80)
    yield Figure(
        "calls with an echo that are one event, %", percent(with_echoes == 1), 90 if effort.full else 80
    )


def stacks(effort):
    """A steady call with strong overtones, or with subharmonics for a while, with `events`."""
    counts = []
    for seed in effort.seeds(10, 100):
        rng = np.random.default_rng(seed)
        usual, along = rng.uniform(0.03, 0.2), np.linspace(-1, 1, rng.integers(800, 12_000))
        phase = 2 * np.pi * np.cumsum(usual * (1 + rng.choice([0, 0.02, 0.1]) * np.sin(2 * along)))
        doubling = seed % 2 * rng.uniform(0.08, 0.4) * np.exp(-((along / rng.uniform(0.2, 0.8)) ** 4))
        call = sum(
            np.sin(k * phase) / k ** rng.uniform(0.3, 1) + doubling * np.sin((k - 0.5) * phase)
            for k in range(1, min(int(0.44 / usual), 8) + 1)
        )
        sound = np.pad(call * np.hanning(len(call)) ** 0.2, 9000)
        sound += rng.normal(0, 10 ** rng.uniform(-3, -1.3), len(sound))
        counts.append(ridges.events(ridges.Recording(sound)).data.sizes["event"])
    yield Figure("calls that are one event, %", percent(np.equal(counts, 1)), 95 if effort.full else 90)


def changing_noise(effort):
    """Noise that follows digital silence, steps by up to 30 dB, or swells, with `events`."""
    time, counts = np.linspace(0, 1, 160_000), []
    for seed in effort.seeds(2, 10):
        rng = np.random.default_rng(seed)
        late, size = time > rng.uniform(0.1, 0.9), rng.uniform(-1.5, 1.5)
        for gain in (late, 10 ** (size * late), 10 ** (size / 3 * np.sin(rng.uniform(3, 25) * time))):
            noise = signals.noise(len(time), seed, rng.choice(["white", "coloured"]))
            counts.append(ridges.events(ridges.Recording(gain * noise)).data.sizes["event"])
    yield Figure("most events in one recording", max(counts), high=1)


def matched(found, true, least):
    """Count the true spans that share with a found one more than a share of their union."""
    shared = np.minimum(found[:, 1], true[:, 1:]) - np.maximum(found[:, 0], true[:, :1])
    union = np.diff(found).T + np.diff(true) - shared
    return np.sum((shared > least * union).any(axis=1))


def spans(path):
    data = ridges.events(ridges.read(public(path))).data
    return np.column_stack([data.start, data.stop])


@seen
def finch(effort):
    """A Bengalese finch's syllables, with `events`, against those marked in four recordings."""
    marked, right, total = pd.read_csv(public("ridges/finch/syllables.csv")), 0, 0
    for file in ("0.flac", "2.flac", "4.flac", "6.flac"):
        found = spans(f"ridges/finch/{file}")
        for _, song in marked[marked.file == file].groupby("song"):
            true, middles = song[["start", "stop"]].to_numpy(), found.mean(axis=1)
            during = found[(middles > true.min()) & (middles < true.max())]
            right += 2 * matched(during, true, 1 / 2)
            total += len(during) + len(true)
    yield Figure("F1, where a match shares half the union", right / total, 0.92)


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
def speech_in_a_crowd(effort):
    """The same sentences among six other talkers at -12 dB, under a fade of 40 dB, and across a room."""
    rng, band = effort.rng(), (50, 500)
    paths = sorted(public("ridges/speech").glob("*.wav"))
    references = [np.loadtxt(path.with_suffix(".f0ref")) for path in paths]
    true, rate = np.concatenate(references), soundfile.info(paths[0]).samplerate
    sounds, times = (
        [soundfile.read(path)[0] for path in paths],
        [0.015 * np.arange(len(r)) for r in references],
    )

    def babble(sound):
        others = [np.resize(one, len(sound)) for one in sounds if one is not sound]
        crowd = sum(np.roll(one, rng.integers(len(one))) for one in rng.choice(others, 6, replace=False))
        return sound + crowd * sound.std() / crowd.std() / 4

    def fade(sound):
        return sound * np.geomspace(1, 0.01, len(sound))

    def room(sound):
        tail = rng.normal(size=rate // 2) * np.geomspace(1, 0.001, rate // 2)  # It dies in half a second.
        return fftconvolve(sound, np.r_[1, 0.7 * tail / np.linalg.norm(tail)])[: len(sound)]

    for spoil, least, most in [(babble, 77, 20), (fade, 80, 6), (room, 72, 10)]:
        clips = [(spoil(sound), rate, when) for sound, when in zip(sounds, times, strict=True)]
        found = [at(ridges.pitch(ridges.Recording(sound, rate), band=band), when) for sound, _, when in clips]
        (right, false), others = (
            pitch_scores(np.concatenate(found), true),
            pitch_peers(effort, clips, band, true),
        )
        yield Figure(f"{spoil.__name__}: voiced frames within 50 cents, %", right, least, peer=others[0])
        yield Figure(f"{spoil.__name__}: unvoiced frames with a pitch, %", false, high=most, peer=others[1])


@seen
def bats(effort):
    """A real bat, with `events`, against the boxes that come with it."""
    boxes = json.loads(public("ridges/bat_myotis.json").read_text())["annotation"]
    found, true = (
        spans("ridges/bat_myotis.wav"),
        np.array([(box["start_time"], box["end_time"]) for box in boxes]),
    )
    tall = true[[box["high_freq"] - box["low_freq"] > 40_000 for box in boxes]]
    shared = np.minimum(found[:, 1], tall[:, 1:]) - np.maximum(found[:, 0], tall[:, :1])
    yield Figure("sweeps that are one event, %", percent(np.sum(shared > np.diff(tall) / 2, axis=1) == 1), 80)
    yield Figure("events for each box", len(found) / len(boxes), high=1.5)
    score = 2 * matched(found, true, 1 / 3) / (len(found) + len(true))
    yield Figure("F1, where a match shares a third of the union", score, 0.85)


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
    for band in [(1, 3.3), (0.7, 3.5), (0.5, 4)]:
        errors, missing = [], []
        for runner in range(1, 7):
            channels = loadmat(public(f"ridges/ppg_{runner:02d}.mat"))["sig"].T
            reference = loadmat(public(f"ridges/ppg_{runner:02d}_bpm.mat"))["BPM0"].ravel()
            pulse, motion = ridges.Recording(channels[:, 1:3], 125), ridges.Recording(channels[:, 3:], 125)
            hertz = at(ridges.track(pulse, band=band, interference=motion), 4 + 2 * np.arange(len(reference)))
            missing.append(percent(np.isnan(hertz)))
            # With no answer, one knows only the band.
            errors.append(np.mean(abs(60 * np.nan_to_num(hertz, nan=np.mean(band)) - reference)))
        name = f"from {band[0]} to {band[1]} Hz"
        yield Figure(
            f"{name}: error, beats a minute", np.mean(errors), high=1, peer="the best published is 0.65"
        )
        yield Figure(f"{name}: no answer, scored as the band's middle, % of the time", np.mean(missing))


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
    yield Figure("`track`: unvoiced frames with a pitch, %", false, high=33.5, peer=others[1])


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
    any_ridge,
    faint_ridges,
    voices,
    hum,
    sway,
    plucks,
    whistles,
    any_call,
    duets,
    stacks,
    changing_noise,
    speech,
    speech_in_a_crowd,
    finch,
    bats,
    orders,
    runners,
    singing,
    run_up,
    gravitational_wave,
]
