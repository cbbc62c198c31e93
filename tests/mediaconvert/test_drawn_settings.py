"""Valid jobs, changed at random with members and values that are drawn from the model."""

import copy
import random
import re

from reelastic.frontends.mediaconvert import model
from reelastic.frontends.mediaconvert.translate.job import SUPPORT
from reelastic.frontends.mediaconvert.translate.reader import NEUTRAL
from tests.support import wire
from tests.support.converting import Api, V
from tests.support.media import make_clip, make_image
from tests.support.mediaconvert import file_group, job_settings, output
from tests.support.service import ROLE

DRAWS, RUNS = 400, 10
# The first that fits a member's pattern is taken. Each address is in the service's own buckets.
TEXTS = [
    *("a", "", "$h$x$$", "{0}/é %s", "00:00:00:05", "Audio Selector 1", "eng", "0" * 32, "1"),
    *("s3://in/drawn/a.mp4", "s3://in/drawn/a.png", "s3://in/drawn/a.srt", "s3://out/drawn/b"),
]


def streaming(kind, container, **own):
    video = output(container, nameModifier="_v", audioDescriptions=None)
    audio = output(container, nameModifier="_a", videoDescription=None)
    own |= {"destination": "s3://out/drawn/", "segmentLength": 1}
    name = re.sub("(?=[A-Z])", "_", kind).upper()
    settings = {"type": f"{name}_GROUP_SETTINGS", f"{kind}GroupSettings": own}
    return {"outputGroupSettings": settings, "outputs": [video, audio]}


VALID = [
    job_settings("drawn/a.mp4", group)
    for group in (
        file_group(destination="s3://out/drawn/"),
        streaming("hls", "M3U8", minSegmentLength=0),
        streaming("dashIso", "MPD", fragmentLength=1),
        streaming("cmaf", "CMFC", fragmentLength=1),
    )
]


def draw(dice, shape, depth=0):
    found = model.service_model()["shapes"][shape]
    match found["type"]:
        case "structure":
            names = list(SUPPORT.get(shape) or model.members(shape))
            some = dice.sample(names, min(len(names), dice.randrange(4) if depth < 4 else 0))
            return {name: draw(dice, model.members(shape)[name], depth + 1) for name in some}
        case "list":
            return [
                draw(dice, model.item_shape(shape), depth + 1) for _ in range(dice.randrange(3))
            ]
        case "map":
            return {dice.choice(TEXTS): draw(dice, model.item_shape(shape), depth + 1)}
        case "string" if "enum" in found:
            return dice.choice(found["enum"])
        case "string":
            texts = dice.sample(TEXTS, len(TEXTS))
            return next((text for text in texts if re.search(found.get("pattern", ""), text)), "?")
    least, most = found.get("min", 0), found.get("max", 2**31 - 1)
    return dice.choice([least, least + 1, most, most + 1, min(most, least + dice.randrange(200))])


def structures(value, shape, pointer=""):
    """Each with its shape and pointer."""
    kind = model.kind_of(shape)
    if kind == "structure":
        yield value, shape, pointer
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            inner = model.members(shape)[key] if kind == "structure" else model.item_shape(shape)
            yield from structures(item, inner, f"{pointer}/{key}")


def mutated(dice):
    settings = copy.deepcopy(dice.choice(VALID))
    for _ in range(dice.choice([1, 1, 2, 3])):
        value, shape, _ = dice.choice(list(structures(settings, "JobSettings")))
        if value and dice.random() < 0.1:
            del value[dice.choice(list(value))]
        elif names := list((dice.random() < 0.8 and SUPPORT.get(shape)) or model.members(shape)):
            name = dice.choice(names)
            value[name] = draw(dice, model.members(shape)[name])
    return settings


def check_pointer(settings, message):
    """It leads to a value that was sent, or to a member that one lacks."""
    if message.endswith("is a required property") and ":" not in message:
        return
    pointer = re.match(r"(/.*?): ", message)
    assert pointer or "Frame capture" in message, message
    parts = [p.replace("~1", "/") for p in pointer[1].split("/")[1:]] if pointer else []
    value = settings
    for part in parts[:-1]:
        value = value[int(part)] if isinstance(value, list) else value.get(part, {})
    assert isinstance(value, dict | list), message


def check_accounted_for(settings):
    """Every member that was accepted is in the table, or asks for nothing."""
    hints = []
    for value, shape, pointer in structures(settings, "JobSettings"):
        for name, member in value.items() if not pointer.startswith(tuple(hints)) else ():
            rule = SUPPORT.get(shape, {}).get(name)
            allowed = NEUTRAL if rule is None else rule.values or [member]
            holds_others = rule is None and isinstance(member, dict)  # which come in their turn
            assert member in allowed or holds_others, f"{pointer}/{name} was passed over"
            if rule and rule.kind == "hint":
                hints.append(f"{pointer}/{name}")


def test_each_is_refused_with_a_pointer_or_ends_in_a_job_state(idle, service, seed=1):
    dice, accepted = random.Random(seed), []
    for settings in [*VALID, *(mutated(dice) for _ in range(DRAWS))]:
        answer = wire.call(idle.service, "POST", f"{V}/jobs", {"role": ROLE, "settings": settings})
        if answer.status == 201:
            assert answer.json["job"]["settings"] == settings
            check_accounted_for(settings)
            accepted.append(settings)
        elif "presetArn" not in answer.json["message"]:
            assert (answer.status, settings in VALID) == (400, False), (answer.json, settings)
            check_pointer(settings, answer.json["message"])
    assert DRAWS / 4 < len(accepted) < DRAWS * 0.9

    api = Api(service)
    make_clip(api.inputs / "drawn/a.mp4", 0.4)
    make_image(api.inputs / "drawn/a.png")
    (api.inputs / "drawn/a.srt").write_text("1\n00:00:00,100 --> 00:00:00,300\nHello\n")
    for settings in dice.sample(accepted, RUNS):
        request = {"role": ROLE, "settings": settings}
        job = api.wait(wire.call(service, "POST", f"{V}/jobs", request).json["job"]["id"])
        assert job.get("ErrorCode") not in (1522, 1999), (job["ErrorMessage"], settings)
