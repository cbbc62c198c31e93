"""What `reelastic transcode` makes of each input: its options, as a `JobSpec`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from reelastic.frontends.elastictranscoder import errors
from reelastic.frontends.elastictranscoder.rules.drafts import draft_job, short_stem
from reelastic.refusals import invalid
from reelastic.service.saved_replies import read_saved
from reelastic.settings import Settings
from reelastic.spec.audio import Loudness
from reelastic.spec.encodes import Effort
from reelastic.spec.failures import Failure
from reelastic.spec.job import (
    AudioSpec,
    Capture,
    Clip,
    Framing,
    InputSpec,
    JobSpec,
    OutputSpec,
    RateControl,
    VideoSpec,
)
from reelastic.spec.locations import Destination, Location
from reelastic.spec.names import Names, literal
from reelastic.spec.times import new_id, now_millis
from reelastic.spec.values import mapped

# The buckets of a local job: the file system's root, and the folder to write to.
IN, OUT = "in", "out"

_WEB_VIDEO = VideoSpec(
    codec="H.264",
    profile="high",
    framing=Framing(
        width=1920, height=1920, policy="shrink-to-fit", pad=False, pixel_aspect=Fraction(1)
    ),
    rate_control=RateControl(max_bit_rate=8_000_000, buffer_size=16_000_000, mode="qvbr"),
)
_WEB_AUDIO = AudioSpec(codec="AAC", profile="AAC-LC", bit_rate=128_000, channels=2)
_THUMBNAIL = Framing(width=640, height=640, policy="shrink-to-fit", pad=False)
_TRUE_PEAK = -1  # dBTP, as EBU R 128 has it

Maker = Callable[[Sequence[str]], JobSpec]  # from the absolute paths of one job's inputs


@dataclass(frozen=True, kw_only=True)
class Options:
    presets: Sequence[str] = ()
    job: Path | None = None
    playlist: str | None = None
    segment_seconds: int = 6
    effort: Effort | None = None
    clip: Clip | None = None
    loudness: float | None = None
    thumbnails: Fraction | None = None
    overwrite: bool = False


class Recipe:
    """Raises ApiError for what the options or an API's rules refuse, before any file is read."""

    def __init__(self, options: Options, settings: Settings, inputs_per_job: int) -> None:
        self._options = options
        self.error_number: Callable[[Failure], int] = errors.error_number
        if options.job:
            from reelastic.frontends.mediaconvert.errors import error_number

            if options.presets or options.playlist:
                raise invalid("--job names its own outputs, so it takes no --preset or --playlist.")
            self.error_number, self._make = error_number, _job_file(options.job, settings)
        elif options.presets:
            self._make = _presets(options, settings)
        elif options.playlist:
            self._make = _ladder(options, settings)
        else:
            self._make = _web_mp4
        self._make(["/input"] * inputs_per_job)

    def spec(self, inputs: Sequence[Path]) -> JobSpec:
        options = self._options
        # A link keeps its own name, since the outputs are named after it.
        paths = [str(path.parent.resolve() / path.name) for path in inputs]
        spec = self._make(paths)

        def clipped(each: InputSpec) -> InputSpec:
            """A job's bumpers stay whole."""
            given = each.location and each.location.key in paths
            return replace(each, clips=(options.clip,)) if given else each

        if options.clip:
            spec = mapped(spec, InputSpec, clipped)
        if options.effort:
            spec = mapped(spec, VideoSpec, lambda each: replace(each, effort=options.effort))
        if options.loudness is not None:
            loudness = Loudness(target=options.loudness, peak=_TRUE_PEAK)
            spec = mapped(spec, AudioSpec, lambda each: replace(each, loudness=loudness))
        if options.thumbnails:
            thumbnails = OutputSpec(
                destination=Destination(OUT),
                names=Names(
                    literal(short_stem(inputs[0].name)) + "-{number:05}.jpg", first_number=1
                ),
                container="jpg",
                capture=Capture(interval=options.thumbnails, framing=_THUMBNAIL),
            )
            spec = replace(spec, outputs=(*spec.outputs, thumbnails))
        return replace(spec, overwrite=options.overwrite, keep_inputs=True)


def _web_mp4(paths: Sequence[str]) -> JobSpec:
    output = OutputSpec(
        destination=Destination(OUT),
        names=Names(literal(f"{short_stem(paths[0])}-web.mp4")),
        container="mp4",
        video=_WEB_VIDEO,
        audio=(_WEB_AUDIO,),
    )
    inputs = tuple(InputSpec(Location(IN, path)) for path in paths)
    return JobSpec(id=new_id(now_millis()), inputs=inputs, outputs=(output,))


def _presets(options: Options, settings: Settings) -> Maker:
    """Elastic Transcoder's, through its rules."""
    from reelastic.frontends.elastictranscoder.direct import accept, preset_from
    from reelastic.frontends.elastictranscoder.system_presets import find_preset
    from reelastic.frontends.elastictranscoder.translate import translate
    from reelastic.frontends.elastictranscoder.wire.pipeline import Pipeline, PipelineOutputConfig

    found = (
        read_saved(Path(name), partial(preset_from, settings=settings))
        if name.lower().endswith(".json")
        else find_preset(name, settings)
        for name in options.presets
    )
    presets = {preset.id: preset for preset in found}
    out = PipelineOutputConfig(bucket=OUT)
    pipeline = Pipeline(
        id="0000000000000-local0", input_bucket=IN, content_config=out, thumbnail_config=out
    )

    def make(paths: Sequence[str]) -> JobSpec:
        stem, seconds = short_stem(paths[0]), options.segment_seconds
        request = draft_job(stem, list(presets.values()), options.playlist, seconds)
        request["Inputs"] = [{"Key": path} for path in paths]
        return translate(accept(request, pipeline, presets, settings), settings)

    return make


def _ladder(options: Options, settings: Settings) -> Maker:
    from reelastic.frontends.mediaconvert.direct import fitted_ladder, local_spec

    hls = options.playlist == "hls"
    document = fitted_ladder(f"s3://{OUT}/", options.segment_seconds, hls=hls, dash=not hls)
    return lambda paths: local_spec(document, [Location(IN, path) for path in paths], OUT, settings)


def _job_file(file: Path, settings: Settings) -> Maker:
    from reelastic.frontends.mediaconvert.direct import local_spec, settings_from

    document = read_saved(file, settings_from)

    def beside_the_file(location: Location) -> Location:
        """Bumpers, overlays and the like are found by their keys, in the file's own folder."""
        if location.bucket == IN and location.key.startswith("/"):
            return location
        return replace(location, bucket=IN, key=str((file.parent / location.key).resolve()))

    def make(paths: Sequence[str]) -> JobSpec:
        spec = local_spec(document, [Location(IN, path) for path in paths], OUT, settings)
        found: JobSpec = mapped(spec, Location, beside_the_file)
        return found

    return make
