"""From a job, its pipeline and its presets to a `JobSpec`. The rules have accepted them."""

from base64 import b64decode
from collections.abc import Iterator, Set
from fractions import Fraction
from typing import Any, cast

from msgspec.structs import asdict, replace

from reelastic.frontends.elastictranscoder.rules.codecs import aac_profile
from reelastic.frontends.elastictranscoder.rules.resolved import ResolvedJob
from reelastic.frontends.elastictranscoder.wire import job as wire
from reelastic.frontends.elastictranscoder.wire.pipeline import PipelineOutputConfig
from reelastic.frontends.elastictranscoder.wire.preset import (
    AudioCodecOptions,
    AudioParameters,
    Preset,
    PresetWatermark,
    Thumbnails,
    VideoParameters,
)
from reelastic.plan.geometry import Shown, fit
from reelastic.settings import Settings
from reelastic.spec import job as spec
from reelastic.spec.audio import AudioSelector, Loudness
from reelastic.spec.encodes import AudioCodec, Effort, VideoCodec
from reelastic.spec.facts import FieldOrder, InputOverrides, Size
from reelastic.spec.locations import (
    DataKey,
    Destination,
    Encryption,
    EncryptionMode,
    Grant,
    Location,
)
from reelastic.spec.names import Names, literal
from reelastic.spec.quality import Ladder
from reelastic.spec.streaming import DashOptions, HlsOptions, Streaming
from reelastic.spec.times import parse_rate, parse_time

_AUTO_BOX = Size(1920, 1080)
_AUTO_ARTWORK = Size(600, 600)
_AUDIO_BIT_RATE = 128_000
_MOS_TRACKS = 8

_POLICIES: dict[str, spec.SizingPolicy] = {
    "Fit": "fit",
    "Fill": "fill",
    "Stretch": "stretch",
    "Keep": "keep",
    "ShrinkToFit": "shrink-to-fit",
    "ShrinkToFill": "shrink-to-fill",
}
_ALIGNMENTS: dict[str | None, spec.Alignment] = {
    "Center": "centre",
    "Right": "end",
    "Bottom": "end",
}
_FIELD_ORDERS: dict[str, FieldOrder] = {
    "Progressive": "progressive",
    "TopFirst": "top",
    "BottomFirst": "bottom",
    "Auto": "top",
}
_CONVERSIONS: dict[str, Any] = {
    "auto": "broadcast",
    "bt601tobt709": "601-to-709",
    "bt709tobt601": "709-to-601",
}
_MERGES: dict[str | None, spec.CaptionMerge] = {
    "MergeOverride": "prefer-sidecar",
    "MergeRetain": "prefer-embedded",
    "Override": "sidecar-only",
}
_MANIFESTS: dict[str, Any] = {
    "HLSv3": "hls",
    "HLSv4": "hls",
    "MPEG-DASH": "dash",
    "Smooth": "smooth",
}
_CLASSES = {"Standard": "STANDARD", "ReducedRedundancy": "REDUCED_REDUNDANCY"}
_GRANTEES: dict[str | None, Any] = {"Canonical": "id", "Email": "emailAddress", "Group": "group"}

Keyed = wire.Encryption | wire.HlsContentProtection | wire.PlayReadyDrm


def translate(resolved: ResolvedJob, settings: Settings) -> spec.JobSpec:
    return _Translation(resolved).job(settings)


def written_keys(job: wire.Job) -> Iterator[tuple[str, Keyed]]:
    """The settings whose key or IV may be generated, each with its name in the result."""
    for output in job.outputs:
        formats = (output.captions and output.captions.caption_formats) or []
        named = [(f"output-{output.id}", output.encryption)]
        named.append((f"thumbnails-{output.id}", output.thumbnail_encryption))
        # Outputs that ask for the same caption files share them, and so share their key.
        named += ((f"{c.format} {c.pattern} {e.mode}", e) for c in formats if (e := c.encryption))
        yield from ((name, settings) for name, settings in named if settings)
    names: dict[str, str] = {}  # an output has one key, so the playlists that share it do too
    for number, playlist in enumerate(job.playlists):
        if keyed := playlist.hls_content_protection or playlist.play_ready_drm:
            shared = (names[key] for key in playlist.output_keys if key in names)
            name = next(shared, f"playlist-{number}")
            names = dict.fromkeys(playlist.output_keys, name) | names
            yield name, keyed


class _Translation:
    def __init__(self, resolved: ResolvedJob) -> None:
        self._resolved, self._options = resolved, resolved.options
        self._prefix = literal(resolved.prefix)
        self._key_names = {id(settings): name for name, settings in written_keys(resolved.job)}

    def job(self, settings: Settings) -> spec.JobSpec:
        job, pipeline, options = self._resolved.job, self._resolved.pipeline, self._options
        indexes = {output.key: index for index, output in enumerate(job.outputs)}
        poster = sprites = None
        if options.poster:
            poster = spec.Poster(f"{self._name(options.poster)}.jpg")
        if options.sprites:
            stem, interval = self._name(options.sprites), Fraction(options.sprite_interval)
            sprites = spec.Sprites(stem + "-{number:05}.jpg", f"{stem}.vtt", interval)
        return spec.JobSpec(
            id=job.id,
            inputs=tuple(map(self._input, job.inputs)),
            outputs=tuple(map(self._output, job.outputs)),
            manifests=tuple(
                spec.ManifestSpec(
                    format=_MANIFESTS[playlist.format],
                    destination=self._destination(pipeline.content_config),
                    name=self._name(playlist.name),
                    outputs=tuple(indexes[key] for key in playlist.output_keys),
                    dash=DashOptions(legacy=True),
                )
                for playlist in job.playlists
            ),
            poster=poster,
            sprites=sprites,
            role=pipeline.role,
            kms_key=pipeline.aws_kms_key_arn or None,
            overwrite=options.overwrite,
            copy=options.copy,
            require_audio=settings.strict_tracks,
            topics={
                s.upper(): topic for s, topic in asdict(pipeline.notifications).items() if topic
            },
        )

    def _input(self, source: wire.JobInput) -> spec.InputSpec:
        rate = _given(source.frame_rate)
        overrides = InputOverrides(
            container=_given(source.container),
            frame_rate=parse_rate(rate) if rate else None,
            display_aspect=_ratio(source.aspect_ratio),
            interlaced={"true": True, "false": False}.get(source.interlaced or ""),
        )
        return spec.InputSpec(
            self._location(source.key, source.encryption),
            overrides,
            (_clip(source.time_span or wire.TimeSpan()),),
            self._selector(source.input_captions or wire.InputCaptions()),
        )

    def _output(self, output: wire.JobOutput) -> spec.OutputSpec:
        resolved = self._resolved
        preset = resolved.presets[output.preset_id]
        playlists = [each for each in resolved.job.playlists if output.key in each.output_keys]
        video = self._video(preset.video, output) if preset.video else None
        name, ladder = self._name(output.key), None
        if video and playlists and self._options.ladder:
            stem = name.removesuffix(".mp4")
            name, ladder = f"{stem}-{{height}}p{name[len(stem) :]}", Ladder()
            video = replace(video, level=None)  # the preset's holds for its own size
        container, streaming, names = output_layout(
            name,
            preset.container,
            Fraction(output.segment_duration) if output.segment_duration else None,
            {each.format for each in playlists},
            has_video=bool(preset.video),
        )
        span = output.composition[0].time_span if output.composition else None
        audible = preset.audio and preset.audio.channels != "0"
        return spec.OutputSpec(
            destination=self._destination(resolved.pipeline.content_config, output.encryption),
            names=names,
            container=container,
            streaming=streaming,
            clip=_clip(span) if span else None,
            video=video,
            ladder=ladder,
            audio=(self._with_options(_audio(preset.audio)),) if preset.audio and audible else (),
            thumbnails=self._thumbnails(preset, output.thumbnail_pattern),
            still_destination=self._destination(
                resolved.pipeline.thumbnail_config, output.thumbnail_encryption
            ),
            captions=self._captions(output.captions, output.key) if output.captions else None,
            album_art=self._album_art(output.album_art or wire.JobAlbumArt()),
            protection=self._protection(playlists[0]) if playlists else None,
        )

    def _with_options(self, audio: spec.AudioSpec) -> spec.AudioSpec:
        options = self._options
        if options.loudness is not None:
            loudness = Loudness(target=options.loudness, peak=options.true_peak)
            audio = replace(audio, loudness=loudness)
        if options.audio_language:
            source = (AudioSelector(by="language", language=options.audio_language),)
            audio = replace(audio, sources=(source,) * len(self._resolved.job.inputs))
        return audio

    def _video(self, video: VideoParameters, output: wire.JobOutput) -> spec.VideoSpec:
        options = video.codec_options or {}

        def number(key: str, unit: int = 1) -> int | None:
            return int(options[key]) * unit if options.get(key, "").isdigit() else None

        bit_rate, rate, turn = map(_given, (video.bit_rate, video.frame_rate, output.rotate))
        peak, slots = number("MaxBitRate", 1000), {slot.id: slot for slot in video.watermarks}
        quality = number("Quality")
        return spec.VideoSpec(
            codec=cast(VideoCodec, video.codec),
            rate_control=spec.RateControl(
                bit_rate=int(bit_rate) * 1000 if bit_rate else None,
                max_bit_rate=peak,
                buffer_size=number("BufferSize", 1000) or (peak and 10 * peak),
                mode="qvbr" if quality else "vbr",
                level=Fraction(quality or 0, 10),
            ),
            sizing=video_sizing(video),
            rotation=int(turn) if turn else None,
            frame_rate=parse_rate(rate) if rate else None,
            max_frame_rate=parse_rate(video.max_frame_rate or "30"),
            field_order=_FIELD_ORDERS[options.get("InterlacedMode", "Progressive")],
            pixel_format=(
                "yuv444p" if video.codec == "gif" else options.get("ChromaSubsampling", "yuv420p")
            ),
            colour_conversion=_CONVERSIONS.get(options.get("ColorSpaceConversionMode", "").lower()),
            profile=options.get("Profile"),
            level=options.get("Level"),
            reference_frames=number("MaxReferenceFrames"),
            gop=int(video.keyframes_max_dist or 90),
            fixed_gop=video.fixed_gop == "true",
            effort=cast(Effort, options.get("Effort", self._options.effort)),
            loops=number("LoopCount"),
            overlays=tuple(
                self._overlay(m, slots[m.preset_watermark_id]) for m in output.watermarks
            ),
        )

    def _overlay(self, mark: wire.JobWatermark, slot: PresetWatermark) -> spec.Overlay:
        return spec.Overlay(
            image=self._location(mark.input_key, mark.encryption),
            max_width=_length(slot.max_width or "100%"),
            max_height=_length(slot.max_height or "100%"),
            policy=_POLICIES[slot.sizing_policy or "ShrinkToFit"],
            align_x=_ALIGNMENTS.get(slot.horizontal_align, "start"),
            align_y=_ALIGNMENTS.get(slot.vertical_align, "start"),
            offset_x=_length(slot.horizontal_offset or "0px"),
            offset_y=_length(slot.vertical_offset or "0px"),
            opacity=Fraction(slot.opacity or 100) / 100,
            over_padding=slot.target == "Frame",
        )

    def _thumbnails(self, preset: Preset, pattern: str | None) -> spec.Thumbnails | None:
        if not (pattern and preset.video and preset.thumbnails):
            return None
        image_format = cast(spec.ImageFormat, preset.thumbnails.format or "png")
        name = self._name(pattern, count="{number:05}", resolution="{width}x{height}")
        return spec.Thumbnails(
            name=f"{name}.{image_format}",
            format=image_format,
            interval=Fraction(preset.thumbnails.interval or 60),
            sizing=thumbnail_sizing(preset.thumbnails),
        )

    def _selector(self, given: wire.InputCaptions) -> spec.CaptionSelector:
        files = (
            spec.CaptionFile(
                self._location(source.key, source.encryption),
                source.language,
                source.label,
                parse_time(source.time_offset) if source.time_offset else None,
            )
            for source in given.caption_sources or ()
        )
        return spec.CaptionSelector(tuple(files), _MERGES.get(given.merge_policy))

    def _captions(self, captions: wire.Captions, key: str) -> spec.Captions:
        outputs = (
            spec.CaptionOutput(
                cast(spec.CaptionFormat, wanted.format),
                self._destination(self._resolved.pipeline.content_config, wanted.encryption),
                self._name(wanted.pattern or key + "-{language}", language="{language}"),
            )
            for wanted in captions.caption_formats or ()
        )
        return spec.Captions(tuple(outputs), self._selector(captions))

    def _album_art(self, art: wire.JobAlbumArt) -> spec.AlbumArt | None:
        if art.artwork is None:
            return None
        artwork = []
        for each in art.artwork:
            image_format = each.album_art_format or (
                "png" if each.input_key.endswith(".png") else "jpg"
            )
            image = self._location(each.input_key, each.encryption)
            sizing = _sizing(each, _AUTO_ARTWORK)
            artwork.append(spec.Artwork(image, sizing, cast(spec.ImageFormat, image_format)))
        return spec.AlbumArt(cast(Any, (art.merge_policy or "Replace").lower()), tuple(artwork))

    def _protection(self, playlist: wire.Playlist) -> spec.Protection | None:
        if hls := playlist.hls_content_protection:
            stored = hls.key_storage_policy == "WithVariantPlaylists"
            return spec.HlsAes(self._key(hls), None if stored else hls.license_acquisition_url)
        if drm := playlist.play_ready_drm:
            return spec.PlayReady(self._key(drm), drm.key_id or "", drm.license_acquisition_url)
        return None

    def _name(self, text: str, **placeholders: str) -> str:
        """Keys are plain concatenation. Each of the API's placeholders becomes its template."""
        name = literal(text)
        for placeholder, template in placeholders.items():
            name = name.replace(literal(f"{{{placeholder}}}"), template)
        return self._prefix + name

    def _location(self, key: str, encryption: wire.Encryption | None) -> Location:
        return Location(self._resolved.pipeline.input_bucket, key, self._encryption(encryption))

    def _destination(
        self, config: PipelineOutputConfig, encryption: wire.Encryption | None = None
    ) -> Destination:
        grants = (
            Grant(_GRANTEES[p.grantee_type], p.grantee or "", cast(Any, a.replace("Acp", "ACP")))
            for p in config.permissions or ()
            for a in p.access or ()
        )
        return Destination(
            config.bucket,
            _CLASSES.get(config.storage_class or ""),
            tuple(grants),
            encryption=self._encryption(encryption),
        )

    def _encryption(self, settings: wire.Encryption | None) -> Encryption | None:
        if not (settings and settings.mode):
            return None
        key = self._key(settings) if settings.mode.startswith("aes") else None
        return Encryption(cast(EncryptionMode, settings.mode), key)

    def _key(self, settings: Keyed) -> DataKey:
        key = DataKey(
            b64decode(settings.key or ""), b64decode(settings.initialization_vector or "")
        )
        return key if key.wrapped and key.iv else replace(key, name=self._key_names[id(settings)])


def output_layout(
    key: str, container: str, length: Fraction | None, formats: Set[str], has_video: bool
) -> tuple[spec.Container, Streaming | None, Names]:
    """`formats` are those of the playlists that list the output."""
    if container == "fmp4" and "HLSv4" not in formats:
        streaming = Streaming(segment_duration=length, cut="each-gop")
        return "ismv" if "Smooth" in formats else "fmp4", streaming, Names(key)
    if container not in ("ts", "fmp4") or not length:
        return cast(spec.Container, container), None, Names(key)
    if "HLSv4" not in formats:
        hls = HlsOptions(version=3, legacy=True)
        names = Names(key + "{number:05}.ts", f"{key}.m3u8", content_key=f"{key}.key")
        return "ts", Streaming(segment_duration=length, single_file=False, hls=hls), names
    legacy = container == "ts"
    hls = HlsOptions(version=4 if legacy else 7, legacy=legacy, pair_audio=True)
    # FFmpeg plays no HLS whose media has an unknown extension.
    media = f"{key}.ts" if legacy else f"{key}.mp4"
    names = Names(media, f"{key}_v4.m3u8", f"{key}_iframe.m3u8" if has_video else "", f"{key}.key")
    return "ts" if legacy else "fmp4", Streaming(segment_duration=length, hls=hls), names


def _audio(audio: AudioParameters) -> spec.AudioSpec:
    options = audio.codec_options or AudioCodecOptions()
    sample_rate, channels = _given(audio.sample_rate), _given(audio.channels)
    bit_rate = int(audio.bit_rate) * 1000 if audio.bit_rate else _AUDIO_BIT_RATE
    bit_depth, packing = int(options.bit_depth or 16), audio.audio_packing_mode or "SingleTrack"
    return spec.AudioSpec(
        codec=cast(AudioCodec, audio.codec),
        profile=aac_profile(audio),
        bit_rate=None if audio.codec in ("pcm", "flac") else bit_rate,
        sample_rate=int(sample_rate) if sample_rate else None,
        channels=int(channels) if channels else None,
        bit_depth=bit_depth,
        signed=options.signed == "Signed" if options.signed else bit_depth > 8,
        mono_tracks=packing != "SingleTrack",
        least_tracks=_MOS_TRACKS if packing == "OneChannelPerTrackWithMosTo8Tracks" else 0,
    )


def video_sizing(video: VideoParameters) -> spec.Sizing:
    if video.resolution is None:
        return replace(_sizing(video), display_aspect=_ratio(video.display_aspect_ratio))
    box, shape = _resolution(video.resolution), _ratio(video.aspect_ratio)
    return spec.Sizing(box, "fit", True, shape, keep_aspect=box is not None and shape is None)


def thumbnail_sizing(thumbnails: Thumbnails) -> spec.Sizing:
    if not (frame := _resolution(thumbnails.resolution)):
        return _sizing(thumbnails)
    shape = _ratio(thumbnails.aspect_ratio)
    box = fit(Shown(shape, Fraction(1)), frame, "fit").frame if shape else frame
    return spec.Sizing(box, "fit", True, canvas=frame)


def _sizing(
    settings: VideoParameters | Thumbnails | wire.Artwork, auto: Size = _AUTO_BOX
) -> spec.Sizing:
    width, height = _given(settings.max_width), _given(settings.max_height)
    return spec.Sizing(
        Size(int(width or auto.width), int(height or auto.height)),
        _POLICIES[settings.sizing_policy or "ShrinkToFit"],
        settings.padding_policy == "Pad",
    )


def _clip(span: wire.TimeSpan) -> spec.Clip:
    duration = parse_time(span.duration) if span.duration else None
    return spec.Clip(parse_time(span.start_time or "0"), duration)


def _length(text: str) -> spec.Length:
    if text.endswith("%"):
        return spec.Length(Fraction(text[:-1]) / 100, relative=True)
    return spec.Length(Fraction(text.removesuffix("px")))


def _given(text: str | None) -> str | None:
    return None if text == "auto" else text


def _resolution(text: str | None) -> Size | None:
    return Size(*map(int, given.split("x"))) if (given := _given(text)) else None


def _ratio(text: str | None) -> Fraction | None:
    return Fraction(given.replace(":", "/")) if (given := _given(text)) else None
