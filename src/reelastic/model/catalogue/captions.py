"""Job errors that come from captions."""

from reelastic.model.catalogue.entry import SERVICE, Entry

_FILE = "Bad Input File"

CAPTION_ERRORS = {
    4100: Entry(
        _FILE,
        f"{SERVICE} detected an embedded caption track but could not interpret it.",
        "A caption track inside the input is damaged.",
        "Use the merge policy `Override` with a caption file, or leave Captions out.",
    ),
    4101: Entry(
        _FILE,
        f"{SERVICE} could not interpret the specified caption file for Amazon S3 "
        "bucket={bucket}, key={key}.",
        "The caption file is malformed, or is not SRT, WebVTT, SCC or a kind of TTML.",
        "Correct the line that the message names.",
    ),
    4102: Entry(
        _FILE,
        f"{SERVICE} could not interpret the specified caption file since it was not UTF-8 "
        "encoded: Amazon S3 bucket={bucket}, key={key}.",
        "The caption file is in another encoding, such as UTF-16 or Windows-1252.",
        "Save it as UTF-8.",
    ),
    4103: Entry(
        _FILE,
        f"{SERVICE} was unable to process all of your caption tracks because you exceeded "
        "{maximum}, the maximum number of caption tracks.",
        "The inputs have too many caption tracks.",
        "Use the merge policy `Override` with only the caption files that you need.",
    ),
    4104: Entry(
        _FILE,
        f"{SERVICE} could not generate a master playlist because the desired output contains "
        "{count} embedded captions, when the maximum is 4.",
        "An output in a playlist would carry more than four embedded caption tracks.",
        "Embed at most four languages, or use `webvtt`.",
    ),
    4105: Entry(
        _FILE,
        f"{SERVICE} cannot embed your caption tracks because frame rate {{rate}} is not supported "
        "for CEA-708 - only frame rates [29.97, 30] are supported.",
        "`cea-708` was asked for on an output of another frame rate.",
        "Use a preset with FrameRate 29.97 or 30, or another caption format.",
    ),
    4106: Entry(
        _FILE,
        f"{SERVICE} cannot embed your caption tracks because format {{format}} supports only "
        "{count} caption track(s).",
        "There are more languages than the embedded format can hold.",
        "Give fewer languages, or use a sidecar format such as `webvtt`.",
    ),
}
