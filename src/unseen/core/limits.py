"""How much input is taken. Each limit is checked before the memory for it is asked for."""

from .errors import InputError

LIMITS = {
    "rows": 20_000_000,
    "pixels in a frame": 175_000_000,
    "pixels in a scan": 16_000_000,
    "photons": 500_000_000,
    "bins": 1_000_000,
    "samples": 1_000_000_000,
    "bytes of text": 2_000_000_000,
    "bytes when unpacked": 8_000_000_000,
}


def check_limit(what: str, amount: float) -> None:
    if amount > LIMITS[what]:
        raise InputError(
            f"There are {amount:,.0f} {what}, and the limit is {LIMITS[what]:,}. Crop or split the input."
        )
