"""Jobs through MediaConvert's API, each with the arguments with which FFmpeg does the same."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.cases import GENERIC_720P, Case
from benchmarks.footage import Footage, shape_of
from benchmarks.results import CLEAR, FIXED, OURS, SECOND_API
from tests.captions.settings import described, from_file
from tests.support.mediaconvert import (
    aac,
    file_group,
    h264,
    job_settings,
    output,
    source,
    streaming_group,
)

Settings = dict[str, Any]

_LEVEL, _LEVEL_SCORE, _MOST_BITS, _FIXED_BITS = 7, 91, 8_000_000, 3_000_000
_KEY = "8f3a1c5e7b9d2f4061a3c5e7092b4d6f"
_GOP = {"gopSize": 2, "gopSizeUnits": "SECONDS"}
_RATE = {"framerateControl": "SPECIFIED", "framerateNumerator": 30, "framerateDenominator": 1}
_AUDIO = aac(bitrate=128_000)

_X264 = "-c:v libx264 -profile:v main -b:v 2400k -g 60"
_KEYFRAMES = "-force_key_frames expr:gte(t,n_forced*2)"
_CRF = f"-c:v libx264 -crf 23 -maxrate {_MOST_BITS} -bufsize {2 * _MOST_BITS} {_KEYFRAMES}"
_AAC = "-map 0:a:0? -c:a aac -b:a 128k -ar 48000 -ac 2"
_MP4 = "-movflags +faststart {name}.mp4"
_FRAGMENTS = "-movflags +frag_keyframe+empty_moov {name}.mp4"


def _size(clip: Path) -> tuple[int, int]:
    """Within 720p, upright or not, and never enlarged."""
    shape = shape_of(clip)
    assert shape
    factor = min(1, 1280 / max(shape.width, shape.height), 720 / min(shape.width, shape.height))
    return round(shape.width * factor) // 2 * 2, round(shape.height * factor) // 2 * 2


def _video(clip: Path, **fields: object) -> Settings:
    own = {"bitrate": 2_400_000, "codecProfile": "MAIN"} | _GOP | _RATE | fields
    return dict(h264(*_size(clip), **own))


def _qvbr(**fields: object) -> Settings:
    own = {"rateControlMode": "QVBR", "codecProfile": "HIGH"} | _GOP | fields
    return {"codecSettings": {"codec": "H_264", "h264Settings": own}}


def _mp4(video: Settings | None, audio: Settings | None = _AUDIO, **fields: object) -> Settings:
    return dict(output(videoDescription=video, audioDescriptions=audio and [audio], **fields))


def _cmaf(video: Settings, *audios: Settings, **fields: object) -> Settings:
    tracks = [output("CMFC", videoDescription=video, audioDescriptions=None, nameModifier="v")]
    tracks += [
        output("CMFC", videoDescription=None, audioDescriptions=[audio], nameModifier=f"a{number}")
        for number, audio in enumerate(audios)
    ]
    own = {"segmentControl": "SINGLE_FILE", "segmentLength": 6, "fragmentLength": 2} | fields
    return dict(streaming_group("cmaf", *tracks, **own))


def on_target(footage: Footage) -> Iterator[Case]:
    """A quality is asked for, and not a bit rate. FFmpeg's nearest is capped CRF."""
    clips = footage.of_kind("phone-held-out", "web-held-out")
    audios = {clip: [_AUDIO] if (s := shape_of(clip)) and s.has_audio else [] for clip in clips}
    for clip in clips:
        size = dict(zip(("width", "height"), _size(clip), strict=True))
        level = _qvbr(maxBitrate=_MOST_BITS, qvbrSettings={"qvbrQualityLevel": _LEVEL})
        videos = {OURS: level, FIXED: _qvbr(rateControlMode="VBR", bitrate=_FIXED_BITS)}
        audio = next(iter(audios[clip]), None)
        yield Case(
            group=f"QVBR level {_LEVEL}, one file",
            inputs=(clip,),
            jobs={
                who: job_settings(clip.name, file_group(_mp4(video | size, audio)))
                for who, video in videos.items()
            },
            encoders=(f"{_CRF} {_AAC} {_MP4}",),
            goal=1.8,
            target=_LEVEL_SCORE,
        )
    for clip in clips:
        # The minimum is that of `transcode`. With AWS's default, easy clips get one rung.
        limits = {"minAbrBitrate": 250_000, "maxAbrBitrate": _MOST_BITS}
        fitted = {"automatedEncodingSettings": {"abrSettings": limits}}
        yield Case(
            group="Fitted ladder",
            inputs=(clip,),
            jobs={OURS: job_settings(clip.name, _cmaf(_qvbr(), *audios[clip]) | fitted)},
            videos="*.cmfv",
            encoders=(f"{_CRF} {_FRAGMENTS}",),
            further=f"{_AAC} audio.mp4" if audios[clip] else "",
            goal=3,
            target=_LEVEL_SCORE,
        )


def features(footage: Footage, url: str, seconds: int) -> Iterator[Case]:
    """`url` is that of a web server, which is given the input of a case that asks for it."""
    clip, bilingual = footage.upload(seconds), footage.upload(seconds, "eng", "spa")
    footage.make(clip)
    video = _video(clip)
    plain, to_mp4 = file_group(_mp4(video)), (f"{_X264} {_AAC} {_MP4}",)

    yield _either_api(clip)
    yield Case(
        group="CMAF, two languages",
        inputs=(bilingual,),
        jobs={OURS: _two_languages(bilingual, video)},
        videos="*.cmfv",
        encoders=(
            f"{_X264} {_KEYFRAMES} {_AAC} -map 0:a:1 -f dash -hls_playlist 1 -seg_duration 6"
            " -single_file_name $RepresentationID$.mp4 index.mpd",
        ),
    )
    keys = {"staticKeyValue": _KEY, "url": "key.bin"}
    encryption = {"encryptionMethod": "AES_CTR", "staticKeyProvider": keys}
    cenc = f"-encryption_scheme cenc-aes-ctr -encryption_key {_KEY} -encryption_kid {_KEY}"
    yield Case(
        group="CMAF with CENC",
        inputs=(clip,),
        jobs={
            OURS: job_settings(clip.name, _cmaf(video, _AUDIO, encryption=encryption)),
            CLEAR: job_settings(clip.name, _cmaf(video, _AUDIO)),
        },
        videos="*.cmfv",
        encoders=(f"{_X264} {_KEYFRAMES} {_AAC} {cenc} {_FRAGMENTS}",),
        scored=False,
        repeats=3,
    )
    yield from _audio_features(footage)
    yield from (_hdr_beside_sdr(each) for each in footage.of_kind("hdr"))
    captions = footage.captions()
    captioned = source(clip.name, captionSelectors={"text": from_file(captions.name)})
    burned = _mp4(video, captionDescriptions=[described("BURN_IN")])
    yield Case(
        group="Burned-in captions",
        inputs=(clip,),
        jobs={OURS: job_settings([captioned], file_group(burned))},
        captions=captions,
        encoders=to_mp4,
        scored=False,
    )
    address = f"{url}/{clip.name}"
    yield Case(
        group="Input over HTTP",
        inputs=(clip,),
        jobs={OURS: job_settings([source("", fileInput=address)], plain)},
        url=address,
        encoders=to_mp4,
    )
    sheets = {"thumbnailInterval": 1, "thumbnailWidth": 312, "tileWidth": 3, "tileHeight": 3}
    images = {"imageBasedTrickPlay": "ADVANCED", "imageBasedTrickPlaySettings": sheets}
    yield Case(
        group="Trick play",
        inputs=(clip,),
        jobs={OURS: job_settings(clip.name, _cmaf(video, _AUDIO, **images))},
        videos="*.cmfv",
        encoders=(f"{_X264} {_KEYFRAMES} {_AAC} {_FRAGMENTS}",),
        further="-map 0:v:0 -vf fps=1,scale=312:-2,tile=3x3 -q:v 3 %d.jpg",
    )


def _either_api(clip: Path) -> Case:
    """The preset Generic 720p, and its settings in MediaConvert's words."""
    rate = {"framerateNumerator": 30000, "framerateDenominator": 1001}
    gop = {"gopSize": 90, "gopSizeUnits": "FRAMES"}
    video = _video(clip, codecProfile="BASELINE", codecLevel="LEVEL_3_1", **rate, **gop)
    same = _mp4(video, aac(bitrate=160_000, sampleRate=44_100))
    return Case(
        group="720p through Elastic Transcoder's API",
        inputs=(clip,),
        presets=(GENERIC_720P,),
        jobs={SECOND_API: job_settings(clip.name, file_group(same))},
        scored=False,
        repeats=3,
    )


def _two_languages(clip: Path, video: Settings) -> Settings:
    selectors = {
        code: {"selectorType": "LANGUAGE_CODE", "languageCode": code} for code in ("ENG", "SPA")
    }
    audios = [_AUDIO | {"audioSourceName": code} for code in selectors]
    return dict(job_settings([source(clip.name, audioSelectors=selectors)], _cmaf(video, *audios)))


def _audio_features(footage: Footage) -> Iterator[Case]:
    stereo, surround = footage.audio(60), footage.audio(60, 6)
    loudness = {"algorithm": "ITU_BS_1770_4", "algorithmControl": "CORRECT_AUDIO"}
    loudness_goals = {"targetLkfs": -16, "truePeakLimiterThreshold": -1}
    normalised = _AUDIO | {"audioNormalizationSettings": loudness | loudness_goals}
    yield Case(
        group="Loudness",
        inputs=(stereo,),
        jobs={OURS: job_settings(stereo.name, file_group(_mp4(None, normalised)))},
        further=f"{_AAC} -af loudnorm=I=-16:TP=-1 audio.mp4",
    )
    dolby = {"codingMode": "CODING_MODE_3_2", "lfeControl": "LFE", "bitrate": 384_000}
    eac3 = {"codecSettings": {"codec": "EAC3", "eac3Settings": dolby}}
    yield Case(
        group="5.1 in E-AC-3",
        inputs=(surround,),
        jobs={OURS: job_settings(surround.name, file_group(_mp4(None, eac3)))},
        further="-c:a eac3 -b:a 384k -ar 48000 audio.mp4",
        repeats=3,
    )


def _hdr_beside_sdr(clip: Path) -> Case:
    sdr = _video(clip)
    deep = {"rateControlMode": "VBR", "bitrate": 2_400_000, "codecProfile": "MAIN10_MAIN"}
    hdr = sdr | {"codecSettings": {"codec": "H_265", "h265Settings": deep | _GOP | _RATE}}
    outputs = _mp4(hdr, nameModifier="-hdr"), _mp4(sdr, nameModifier="-sdr")
    x265 = "-c:v libx265 -pix_fmt yuv420p10le -b:v 2400k -g 60 -x265-params log-level=error"
    return Case(
        group="HDR kept beside SDR",
        inputs=(clip,),
        jobs={OURS: job_settings(clip.name, file_group(*outputs))},
        encoders=(f"{x265} {_AAC} {_MP4}", f"{_X264} {_AAC} {_MP4}"),
        hdr=True,
        scored=False,
        goal=2,
    )
