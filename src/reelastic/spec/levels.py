"""What the levels of H.264, H.265 and MPEG-2 allow."""

from typing import NamedTuple


class Level(NamedTuple):
    picture: int  # in luma samples
    per_second: int  # likewise
    bit_rate: int  # in the Main profile and tier
    buffer: int
    stored: int = 0  # luma samples of H.264's decoded pictures
    high_tier: int = 0  # H.265's bit rate and buffer there


def _h264(per_second: int, picture: int, stored: int, kbps: int, kbits: int) -> Level:
    return Level(256 * picture, 256 * per_second, 1000 * kbps, 1000 * kbits, 256 * stored)


def _h265(picture: int, per_second: int, kbps: int, high_kbps: int = 0) -> Level:
    return Level(picture, per_second, 1000 * kbps, 1000 * kbps, high_tier=1000 * high_kbps)


# Each in rising order.
LEVELS: dict[str, dict[str, Level]] = {
    "H.264": {  # table A-1, in macroblocks
        "1": _h264(1485, 99, 396, 64, 175),
        "1b": _h264(1485, 99, 396, 128, 350),
        "1.1": _h264(3000, 396, 900, 192, 500),
        "1.2": _h264(6000, 396, 2376, 384, 1000),
        "1.3": _h264(11880, 396, 2376, 768, 2000),
        "2": _h264(11880, 396, 2376, 2000, 2000),
        "2.1": _h264(19800, 792, 4752, 4000, 4000),
        "2.2": _h264(20250, 1620, 8100, 4000, 4000),
        "3": _h264(40500, 1620, 8100, 10000, 10000),
        "3.1": _h264(108000, 3600, 18000, 14000, 14000),
        "3.2": _h264(216000, 5120, 20480, 20000, 20000),
        "4": _h264(245760, 8192, 32768, 20000, 25000),
        "4.1": _h264(245760, 8192, 32768, 50000, 62500),
        "4.2": _h264(522240, 8704, 34816, 50000, 62500),
        "5": _h264(589824, 22080, 110400, 135000, 135000),
        "5.1": _h264(983040, 36864, 184320, 240000, 240000),
        "5.2": _h264(2073600, 36864, 184320, 240000, 240000),
        "6": _h264(4177920, 139264, 696320, 240000, 240000),
        "6.1": _h264(8355840, 139264, 696320, 480000, 480000),
        "6.2": _h264(16711680, 139264, 696320, 800000, 800000),
    },
    "H.265": {  # tables A.8 and A.9
        "1": _h265(36864, 552960, 128)._replace(buffer=350_000),
        "2": _h265(122880, 3686400, 1500),
        "2.1": _h265(245760, 7372800, 3000),
        "3": _h265(552960, 16588800, 6000),
        "3.1": _h265(983040, 33177600, 10000),
        "4": _h265(2228224, 66846720, 12000, 30000),
        "4.1": _h265(2228224, 133693440, 20000, 50000),
        "5": _h265(8912896, 267386880, 25000, 100000),
        "5.1": _h265(8912896, 534773760, 40000, 160000),
        "5.2": _h265(8912896, 1069547520, 60000, 240000),
        "6": _h265(35651584, 1069547520, 60000, 240000),
        "6.1": _h265(35651584, 2139095040, 120000, 480000),
        "6.2": _h265(35651584, 4278190080, 240000, 800000),
    },
    "mpeg2": {  # tables 8-11 to 8-14 of H.262
        "low": Level(352 * 288, 3041280, 4_000_000, 475_136),
        "main": Level(720 * 576, 10368000, 15_000_000, 1_835_008),
        "1440": Level(1440 * 1088, 47001600, 60_000_000, 7_340_032),
        "high": Level(1920 * 1088, 62668800, 80_000_000, 9_781_248),
    },
}
# Table A-2 of H.264: what a profile multiplies a level's bit rate and buffer by, in quarters.
_PROFILE_QUARTERS: dict[str | None, int] = {"high": 5, "high10": 12, "high422": 16}


def vbv_limits(level: Level, profile: str | None, high_tier: bool) -> tuple[int, int]:
    """The highest bit rate, and the largest buffer."""
    if high_tier and level.high_tier:
        return level.high_tier, level.high_tier
    quarters = _PROFILE_QUARTERS.get(profile, 4)
    return level.bit_rate * quarters // 4, level.buffer * quarters // 4
