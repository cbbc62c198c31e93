"""MediaConvert's settings for captions."""

from reelastic.captions.write.documents import srt
from tests.captions.readback import cues
from tests.support.mediaconvert import output, source


def from_file(key, kind="SRT", **fields):
    own = {"sourceFile": f"s3://in/{key}"} | fields
    return {"sourceSettings": {"sourceType": kind, "fileSourceSettings": own}}


def from_film(converter, *film, **fields):
    """A selector of an SRT file with these cues."""
    name = f"{len(list(converter.inputs.iterdir()))}.srt"
    return from_file(converter.add(srt(cues(*film)).encode(), name), **fields)


def from_channel(number=1):
    own = {"source608ChannelNumber": number}
    return {"sourceSettings": {"sourceType": "EMBEDDED", "embeddedSourceSettings": own}}


def captioned(key, selector, **fields):
    """An input with the selector `text`."""
    return source(key, captionSelectors={"text": selector}, **fields)


def described(kind, own=None, selector="text", **fields):
    member = f"{kind.replace('_', '').lower()}DestinationSettings"
    settings = {"destinationType": kind} | ({member: own} if own else {})
    return {"captionSelectorName": selector, "destinationSettings": settings} | fields


def caption_output(description, container="RAW", **fields):
    alone = {"videoDescription": None, "audioDescriptions": None}
    return output(container, captionDescriptions=[description], **alone, **fields)
