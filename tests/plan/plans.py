"""Plans for made-up inputs."""

from fractions import Fraction

from msgspec.structs import replace

from reelastic.frontends.elastictranscoder.rules.resolved import ResolvedJob
from reelastic.frontends.elastictranscoder.system_presets import system_preset
from reelastic.frontends.elastictranscoder.translate import translate
from reelastic.frontends.elastictranscoder.wire.job import Job, JobInput, JobOutput
from reelastic.frontends.elastictranscoder.wire.pipeline import Pipeline
from reelastic.plan.build import make_plan
from reelastic.settings import Settings
from reelastic.spec.facts import AudioFacts, MediaFacts, Rect, Size, VideoFacts
from reelastic.spec.plan import Analysis
from tests.support.presets import system


def facts(seconds=10, size=(1280, 720), rate=25, channels=2, video=True, **video_fields):
    end = Fraction(seconds)
    picture = VideoFacts(
        index=0,
        codec="h264",
        coded=Size(*size),
        visible=Rect(0, 0, *size),
        rate=Fraction(rate),
        end=end,
        bit_rate=3_000_000,
        **video_fields,
    )
    sound = AudioFacts(
        index=1, codec="aac", sample_rate=48000, channels=channels, end=end, bit_rate=128_000
    )
    return MediaFacts(
        container="mov", size=1, video=picture if video else None, audio=(sound,) * bool(channels)
    )


def preset(number, **video_fields):
    found = system_preset(system(number), Settings())
    if not video_fields:
        return found
    return replace(found, id=repr(video_fields), video=replace(found.video, **video_fields))


def plan(inputs, *outputs, spans=None, images=None, metadata=None, **settings):
    """Each output is a preset, or a preset and fields of the output."""
    outputs = [each if isinstance(each, tuple) else (each, {}) for each in outputs]
    job = Job(
        inputs=[JobInput(time_span=span) for span in spans or [None] * len(inputs)],
        outputs=[
            JobOutput(key=f"out{n}", preset_id=used.id, **fields)
            for n, (used, fields) in enumerate(outputs)
        ],
        user_metadata=metadata,
    )
    resolved = ResolvedJob(job, Pipeline(), {used.id: used for used, _ in outputs})
    sizes = {f"/{key}": size for key, size in (images or {}).items()}
    used = Settings(**settings)
    return make_plan(translate(resolved, used), inputs, Analysis(sizes), used)
