"""One event from the sounds of one call: its pieces, its harmonics and its echoes."""

from dataclasses import replace

import numpy as np

from .regions import Sound

CLICK = 4  # Spreads. A click lasts nearly this long in the window, and has no contour.
PAUSE = 8  # A prior: spreads of silence that a call may hold.
ECHO = 10 ** (-15 / 20)  # A prior: a typical echo's share of its call's amplitude.
LATEST = 4  # A prior: an echo comes within this many lengths of its call, and the later, the weaker.
IN_TUNE = 0.04  # A tolerance: of the fundamental, by which a harmonic may miss.


def joined(sounds: list[Sound], spread: int) -> list[Sound]:
    """Return one sound for each call, in order of time."""
    whole = _mended(sorted(sounds, key=lambda sound: sound.start), spread)
    whole = [sound for sound in whole if sound.stop - sound.start >= CLICK * spread]
    spans = np.array(
        [(sound.start, sound.faded + LATEST * (sound.stop - sound.start)) for sound in whole]
    ).reshape(-1, 2)
    is_call = np.zeros(len(whole), bool)
    for place in np.argsort([-np.sum(sound.magnitude**2) for sound in whole]):
        sound = whole[place]
        near = np.flatnonzero(is_call & (spans[:, 0] <= sound.stop) & (spans[:, 1] >= sound.start))
        owner = next((n for n in near if _is_harmonic(sound, whole[n]) or _is_echo(sound, whole[n])), None)
        if owner is None:
            is_call[place] = True
        elif _is_fundamental(sound, whole[owner]):
            whole[owner] = sound
    return sorted((whole[place] for place in np.flatnonzero(is_call)), key=lambda sound: sound.start)


def _mended(sounds: list[Sound], spread: int) -> list[Sound]:
    """Join each sound to one that ends just before it, at nearly its frequency."""
    done, open_ended = list[Sound](), list[Sound]()
    for sound in sounds:
        done += [head for head in open_ended if head.stop < sound.start - PAUSE * spread]
        open_ended = [head for head in open_ended if head.stop >= sound.start - PAUSE * spread]
        for place, head in enumerate(open_ended):
            pause = (sound.start - head.stop) / spread
            levels = sorted(one.magnitude.max() for one in (head, sound))
            is_near = abs(head.frequency[0, -1] - sound.frequency[0, 0]) * spread < 0.5 + 0.25 * pause
            # The edge of a block may cut a call anywhere. Across a pause, a far weaker sound is an echo.
            if pause > 0 and is_near and (levels[0] > ECHO * levels[1] or pause <= 0.5):
                open_ended[place] = replace(
                    sound,
                    time=np.r_[head.time, sound.time],
                    frequency=np.c_[head.frequency, sound.frequency],
                    magnitude=np.r_[head.magnitude, sound.magnitude],
                    clearness=max(head.clearness, sound.clearness),
                )
                break
        else:
            open_ended.append(sound)
    return done + open_ended


def _ratio(sound: Sound, call: Sound) -> float:
    """Return the ratio of two frequencies, or NaN unless they sound together and keep to one."""
    shared = (sound.time >= call.start) & (sound.time <= call.stop)
    if shared.mean() < 0.5:
        return np.nan
    ratios = sound.frequency[0, shared] / (
        np.interp(sound.time[shared], call.time, call.frequency[0]) + 1e-12
    )
    middle = float(np.median(ratios))
    return middle if np.median(abs(ratios - middle)) < IN_TUNE / 2 * abs(middle) else np.nan


def _is_harmonic(sound: Sound, call: Sound) -> bool:
    """The loudest part of a call may itself be its second or third harmonic."""
    numbers = _ratio(sound, call) * np.arange(1, 4)
    return bool(np.any((abs(numbers - np.round(numbers)) < IN_TUNE) & (numbers > 0.5)))


def _is_fundamental(sound: Sound, call: Sound) -> bool:
    is_whole = (
        len(sound.time) > 0.7 * len(call.time) and sound.magnitude.max() > ECHO**2 * call.magnitude.max()
    )
    return bool(is_whole and _is_harmonic(sound, call) and _ratio(sound, call) < 0.9)


def _is_echo(sound: Sound, call: Sound) -> bool:
    low, high = call.frequency[0].min(), call.frequency[0].max()
    within = np.mean(abs(sound.frequency[0] - (low + high) / 2) < 0.6 * (high - low) + IN_TUNE * abs(high))
    weakness = sound.magnitude.max() / call.magnitude.max()
    is_splatter = weakness < ECHO**2 and sound.start <= call.faded
    lateness = max(sound.start - call.faded, 0) / (call.stop - call.start + 1)
    return bool(is_splatter or (weakness < ECHO ** min(2 / 3 + lateness, 2) and within > 0.8))
