"""Job errors that come from media, watermark and artwork files."""

from reelastic.model.catalogue.entry import SERVICE, Entry

_FILE = "Bad Input File"
_INPUT = "Bad Input"

INPUT_ERRORS = {
    4000: Entry(
        _FILE,
        f"{SERVICE} could not interpret the media file.",
        "The input is empty, is not audio or video, or has lost its header.",
        "Check that the key names a media file and that all of it was uploaded.",
    ),
    4001: Entry(
        _FILE,
        "The dimensions of the media file exceed the maximum allowed: {width}x{height}.",
        "The input's picture is wider or taller than the limit.",
        "Use a smaller input, or raise REELASTIC_MAX_INPUT_SIDE.",
    ),
    4002: Entry(
        _FILE,
        "The size of the media file exceeds the maximum allowed size: bucket={bucket}, key={key}.",
        "The input has more bytes than the limit.",
        "Split the input, or raise REELASTIC_MAX_INPUT_BYTES.",
    ),
    4003: Entry(
        _FILE,
        f"{SERVICE} could not interpret the watermark file: bucket={{bucket}}, key={{key}}.",
        "The watermark is not a readable PNG or JPEG.",
        "Save the image again as PNG or JPEG.",
    ),
    4004: Entry(
        _FILE,
        "The dimensions of the watermark file exceed the maximum allowed: "
        "bucket={bucket}, key={key}.",
        "The watermark is wider or taller than the limit.",
        "Scale the image down, or raise REELASTIC_MAX_INPUT_SIDE.",
    ),
    4005: Entry(
        _FILE,
        "The size of a file that you specified for one of the {field} objects exceeds the maximum "
        "allowed size: bucket={bucket}, key={key}, size{size}, max size={maximum}.",
        "A watermark, artwork or caption file has more bytes than the limit.",
        "Use a smaller file, or raise REELASTIC_MAX_IMAGE_BYTES or REELASTIC_MAX_CAPTION_BYTES.",
    ),
    4006: Entry(
        _FILE,
        f"{SERVICE} could not transcode the input file because the format is not supported.",
        "The input is media, but there is no decoder for its container or codec.",
        "Export it in a common format, such as H.264 and AAC in MP4.",
    ),
    4007: Entry(
        "Unhandled Input File",
        f"{SERVICE} encountered a file type that is generally supported, but was unable to "
        "process the file correctly.",
        "The input is damaged, or ends well before the length that it declares.",
        "Upload the whole file again, or export it afresh.",
    ),
    4008: Entry(
        _FILE,
        "The preset includes {track} settings, but the input file has no {track}.",
        "The preset needs a kind of track that the input lacks.",
        "Choose a preset that suits the input, such as an audio preset for a sound file.",
    ),
    4009: Entry(
        _FILE,
        f"{SERVICE} was unable to insert all of your album art into the output file because you "
        "exceeded the maximum number of artwork streams.",
        "The job's artwork and the input's own come to more than 20 pictures.",
        "Give fewer pictures, or use the merge policy `Replace`.",
    ),
    4010: Entry(
        _FILE,
        f"{SERVICE} could not interpret the graphic file you specified for "
        "AlbumArt:Artwork:InputKey.",
        "An artwork file is not a readable PNG or JPEG.",
        "Save the image again as PNG or JPEG.",
    ),
    4011: Entry(
        _FILE,
        f"{SERVICE} detected an embedded artwork stream, but could not interpret it.",
        "A picture inside the input is damaged.",
        "Use the merge policy `Replace`, or leave AlbumArt out.",
    ),
    4012: Entry(
        _FILE,
        "The image that you specified for AlbumArt:Artwork exceeds the maximum allowed "
        "width x height: 4096 x 3072.",
        "An artwork file is larger than 4096x3072.",
        "Scale the image down.",
    ),
    4013: Entry(
        _FILE,
        "The width x height of the embedded artwork exceeds the maximum allowed "
        "width x height: 4096 x 3072.",
        "A picture inside the input is larger than 4096x3072.",
        "Use the merge policy `Replace`, or leave AlbumArt out.",
    ),
    4014: Entry(
        _INPUT,
        "The value that you specified for starting time of a clip is after the end of the input "
        f"file. {SERVICE} could not create an output file.",
        "A TimeSpan starts after its input has ended.",
        "Give an earlier StartTime.",
    ),
    4015: Entry(
        _INPUT,
        f"{SERVICE} could not generate a manifest file because the generated segments did not "
        "match.",
        "The playlist's outputs were cut at different times.",
        "Use presets with a fixed GOP of the same length in seconds.",
    ),
    4022: Entry(
        _INPUT,
        "The combined size of the {count} specified media files exceeds the maximum allowed size: "
        "bucket={bucket}, size={size}.",
        "The inputs together have more bytes than the limit.",
        "Stitch fewer inputs, or raise REELASTIC_MAX_INPUT_BYTES.",
    ),
    4023: Entry(
        _INPUT,
        "The {count} input files specified for concatenation will not create an output with a "
        "consistent resolution with the specified preset. Use a preset with different "
        "PaddingPolicy, SizingPolicy, MaxWidth, and MaxHeight settings.",
        "The preset gives the stitched inputs different frame sizes.",
        "Use a preset with PaddingPolicy `Pad`, or SizingPolicy `Fill` or `Stretch`.",
    ),
    4024: Entry(
        _INPUT,
        "The {count} input files specified for concatenation will not create thumbnails with a "
        "consistent resolution with the specified preset. Use a preset with different thumbnail "
        "PaddingPolicy, SizingPolicy, MaxWidth, and MaxHeight settings.",
        "The preset gives the stitched inputs different thumbnail sizes.",
        "Give the preset's Thumbnails PaddingPolicy `Pad`, or SizingPolicy `Fill` or `Stretch`.",
    ),
    4025: Entry(
        _INPUT,
        "At least one media file (input #{number}) doesn't match the others. All media files must "
        "have either video or no video.",
        "Some of the stitched inputs have video and some do not.",
        "Leave out the odd input, or give it a picture.",
    ),
    4026: Entry(
        _INPUT,
        "At least one media file (input #{number}) doesn't match the others. All media files must "
        "have either audio or no audio.",
        "Some of the stitched inputs have audio and some do not.",
        "Leave out the odd input, or give it a silent audio track.",
    ),
}
