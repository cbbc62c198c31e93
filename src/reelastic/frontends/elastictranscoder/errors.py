"""The numbers and messages of job errors. Replies, `reelastic errors` and the docs read them."""

from typing import NamedTuple

from msgspec.structs import replace

from reelastic.spec.failures import Failure, Fault

# Applications match on the original's messages, so they keep its name.
SERVICE = "Amazon Elastic Transcoder"
_INTERNAL = f"{SERVICE} encountered an internal error."
_FILE = "Bad Input File"
_INPUT = "Bad Input"
_USE_128_BITS = "Wrap a key of 16 raw bytes, not its hex or base64 text."
_USES = {"overlay": "Watermarks", "artwork": "Artwork", "captions": "CaptionSources"}


class Entry(NamedTuple):
    faults: tuple[Fault, ...]  # that get this number
    title: str
    message: str  # a `str.format` template
    cause: str
    remedy: str
    retry: bool = False  # whether the same job may succeed if it is sent again


JOB_ERRORS = {
    1000: Entry(
        (Fault.INVALID,),
        "Validation Error",
        "",
        "A value proved unusable once the input had been read, or the input is too long.",
        "Change the value, or raise the limit, that the message names.",
    ),
    1001: Entry(
        (Fault.OUTPUT_MISSING,),
        "Dependency Error",
        f"{SERVICE} could not generate the playlist because it encountered an error with one or "
        "more of the playlists dependencies.",
        "An output in the playlist failed.",
        "Read the StatusDetail of the playlist's outputs, and put that error right.",
    ),
    2000: Entry(
        (Fault.ROLE_REFUSED,),
        "Cannot Assume Role",
        f"{SERVICE} could not assume the role: role={{role}}.",
        "The pipeline's role is missing, or does not trust the credentials that the server has.",
        "Let the server's identity call sts:AssumeRole in the role's trust policy.",
    ),
    3000: Entry(
        (Fault.STORAGE,),
        "Unclassified Storage Error",
        "A storage error occurred: bucket={bucket}, key={key}.",
        "Storage kept failing, was full, or cannot hold an object with this key.",
        "Put right what the message names, then send the job again.",
        retry=True,
    ),
    3001: Entry(
        (Fault.NOT_FOUND,),
        "Input Does Not Exist",
        "The specified object does not exist in the specified S3 bucket: "
        "bucket={bucket}, key={key}.",
        "An input, watermark, artwork or caption file is not in the pipeline's input bucket.",
        "Finish the upload before creating the job. Keys are case-sensitive and not URL-encoded.",
    ),
    3002: Entry(
        (Fault.EXISTS,),
        "Output Already Exists",
        "The specified object could not be saved in the specified bucket because an object by "
        "that name already exists: bucket={bucket}, key={key}.",
        "A file that the job would write is already there, or another job is writing it.",
        "Choose another key, delete the object, or set `reelastic:overwrite` to `true` in "
        "UserMetadata.",
    ),
    3003: Entry(
        (Fault.READ_DENIED,),
        "Does Not Have Read Permission",
        f"{SERVICE} does not have permission to read the object: bucket={{bucket}}, key={{key}}.",
        "The pipeline's role, or the server's user for folders, may not read the object.",
        "Allow s3:GetObject and s3:ListBucket on the input bucket, and kms:Decrypt on the key of "
        "an object that KMS encrypts; or make the file readable.",
    ),
    3004: Entry(
        (Fault.WRITE_DENIED,),
        "Does Not Have Write Permission",
        f"{SERVICE} does not have permission to write the object: bucket={{bucket}}, key={{key}}.",
        "The pipeline's role, or the server's user for folders, may not write to the bucket.",
        "Allow s3:PutObject on the content and thumbnail buckets, or make the folder writable.",
    ),
    3005: Entry(
        (Fault.NO_BUCKET,),
        "Bucket Does Not Exist",
        "The specified S3 bucket does not exist: bucket={bucket}.",
        "One of the pipeline's buckets is missing.",
        "Create the bucket (with local storage, the folder DATA/buckets/NAME), or update the "
        "pipeline.",
    ),
    3006: Entry(
        (Fault.KMS_REGION,),
        "Does Not Have Write Permission",
        f"{SERVICE} was unable to write the key={{key}} to bucket={{bucket}}, as the key is not "
        "in the same region as the bucket",
        "An `s3-aws-kms` output goes to a bucket in another region than the pipeline's KMS key.",
        "Give the pipeline a KMS key in the bucket's region.",
    ),
    4000: Entry(
        (Fault.UNRECOGNISED,),
        _FILE,
        f"{SERVICE} could not interpret the media file.",
        "The input is empty, is not audio or video, or has lost its header.",
        "Check that the key names a media file and that all of it was uploaded.",
    ),
    4001: Entry(
        (Fault.PICTURE_TOO_LARGE,),
        _FILE,
        "The dimensions of the media file exceed the maximum allowed: {width}x{height}.",
        "The input's picture is wider or taller than the limit.",
        "Use a smaller input, or raise REELASTIC_MAX_INPUT_SIDE.",
    ),
    4002: Entry(
        (Fault.INPUT_TOO_LARGE,),
        _FILE,
        "The size of the media file exceeds the maximum allowed size: bucket={bucket}, key={key}.",
        "The input has more bytes than the limit.",
        "Split the input, or raise REELASTIC_MAX_INPUT_BYTES.",
    ),
    4003: Entry(
        (Fault.OVERLAY_UNREADABLE,),
        _FILE,
        f"{SERVICE} could not interpret the watermark file: bucket={{bucket}}, key={{key}}.",
        "The watermark is not a readable PNG or JPEG.",
        "Save the image again as PNG or JPEG.",
    ),
    4004: Entry(
        (Fault.OVERLAY_TOO_LARGE,),
        _FILE,
        "The dimensions of the watermark file exceed the maximum allowed: "
        "bucket={bucket}, key={key}.",
        "The watermark is wider or taller than the limit.",
        "Scale the image down, or raise REELASTIC_MAX_INPUT_SIDE.",
    ),
    4005: Entry(
        (Fault.FILE_TOO_LARGE,),
        _FILE,
        "The size of a file that you specified for one of the {field} objects exceeds the maximum "
        "allowed size: bucket={bucket}, key={key}, size{size}, max size={maximum}.",
        "A watermark, artwork or caption file has more bytes than the limit.",
        "Use a smaller file, or raise REELASTIC_MAX_IMAGE_BYTES or REELASTIC_MAX_CAPTION_BYTES.",
    ),
    4006: Entry(
        (Fault.UNSUPPORTED,),
        _FILE,
        f"{SERVICE} could not transcode the input file because the format is not supported.",
        "The input is media, but there is no decoder for its container or codec.",
        "Export it in a common format, such as H.264 and AAC in MP4.",
    ),
    4007: Entry(
        (Fault.DAMAGED, Fault.TRUNCATED),
        "Unhandled Input File",
        f"{SERVICE} encountered a file type that is generally supported, but was unable to "
        "process the file correctly.",
        "The input is damaged, or ends well before the length that it declares.",
        "Upload the whole file again, or export it afresh.",
    ),
    4008: Entry(
        (Fault.NO_TRACK,),
        _FILE,
        "The preset includes {track} settings, but the input file has no {track}.",
        "The preset needs a kind of track that the input lacks.",
        "Choose a preset that suits the input, such as an audio preset for an audio file.",
    ),
    4009: Entry(
        (Fault.TOO_MUCH_ARTWORK,),
        _FILE,
        f"{SERVICE} was unable to insert all of your album art into the output file because you "
        "exceeded the maximum number of artwork streams.",
        "The job's artwork and the input's own come to more than 20 pictures.",
        "Give fewer pictures, or use the merge policy `Replace`.",
    ),
    4010: Entry(
        (Fault.ARTWORK_UNREADABLE,),
        _FILE,
        f"{SERVICE} could not interpret the graphic file you specified for "
        "AlbumArt:Artwork:InputKey.",
        "An artwork file is not a readable PNG or JPEG.",
        "Save the image again as PNG or JPEG.",
    ),
    4011: Entry(
        (Fault.EMBEDDED_ARTWORK_UNREADABLE,),
        _FILE,
        f"{SERVICE} detected an embedded artwork stream, but could not interpret it.",
        "A picture inside the input is damaged.",
        "Use the merge policy `Replace`, or leave AlbumArt out.",
    ),
    4012: Entry(
        (Fault.ARTWORK_TOO_LARGE,),
        _FILE,
        "The image that you specified for AlbumArt:Artwork exceeds the maximum allowed "
        "width x height: 4096 x 3072.",
        "An artwork file is larger than 4096x3072.",
        "Scale the image down.",
    ),
    4013: Entry(
        (Fault.EMBEDDED_ARTWORK_TOO_LARGE,),
        _FILE,
        "The width x height of the embedded artwork exceeds the maximum allowed "
        "width x height: 4096 x 3072.",
        "A picture inside the input is larger than 4096x3072.",
        "Use the merge policy `Replace`, or leave AlbumArt out.",
    ),
    4014: Entry(
        (Fault.CLIP_OUTSIDE,),
        _INPUT,
        "The value that you specified for starting time of a clip is after the end of the input "
        f"file. {SERVICE} could not create an output file.",
        "A TimeSpan starts after its input has ended.",
        "Give an earlier StartTime.",
    ),
    4015: Entry(
        (Fault.SEGMENTS_MISALIGNED,),
        _INPUT,
        f"{SERVICE} could not generate a manifest file because the generated segments did not "
        "match.",
        "The playlist's outputs were cut at different times.",
        "Use presets with a fixed GOP of the same length in seconds.",
    ),
    4016: Entry(
        (Fault.DECRYPTION_FAILED,),
        _INPUT,
        f"{SERVICE} could not decrypt the input file from {{location}} using {{mode}}.",
        "The file's padding or authentication tag is wrong for this key.",
        "Give the mode, key and InitializationVector that the file was encrypted with.",
    ),
    4017: Entry(
        (Fault.KEY_LENGTH,),
        _INPUT,
        "The AES key was encrypted with a {bits}-bit encryption key. AES supports only 128-, "
        "192-, and 256-bit encryption keys. MD5={md5}.",
        "Once unwrapped, the key has a length that AES cannot use.",
        "Wrap a key of 16, 24 or 32 raw bytes, not its hex or base64 text.",
    ),
    4018: Entry(
        (Fault.UNWRAP_FAILED,),
        _INPUT,
        f"{SERVICE} was unable to decrypt the ciphered key with MD5={{md5}}",
        "The key is bare, or was wrapped under another KMS key or encryption context.",
        "Wrap it under the pipeline's AwsKmsKeyArn with the context "
        "`service=elastictranscoder.amazonaws.com`, as `reelastic kms wrap` does.",
    ),
    4019: Entry(
        (Fault.KEY_GENERATION_FAILED,),
        _INPUT,
        f"{SERVICE} was unable to generate a data key using the KMS key ARN {{arn}}.",
        "The key service refused or could not be reached, or the KMS key is disabled.",
        "Check the pipeline's AwsKmsKeyArn, and that its role may call kms:GenerateDataKey.",
        retry=True,
    ),
    4020: Entry(
        (Fault.HLS_KEY_LENGTH,),
        _INPUT,
        "Your key must be 128 bits for AES-128 encryption. MD5={md5}, {bits} bits.",
        "The key for HLS content protection is not 128 bits long.",
        _USE_128_BITS,
    ),
    4021: Entry(
        (Fault.PLAYREADY_KEY_LENGTH,),
        _INPUT,
        "Your key must be 128 bits for PlayReady DRM. MD5={md5}, strength={bits} bits.",
        "The PlayReady key is not 128 bits long.",
        _USE_128_BITS,
    ),
    4022: Entry(
        (Fault.INPUTS_TOO_LARGE,),
        _INPUT,
        "The combined size of the {count} specified media files exceeds the maximum allowed size: "
        "bucket={bucket}, size={size}.",
        "The inputs together have more bytes than the limit.",
        "Stitch fewer inputs, or raise REELASTIC_MAX_INPUT_BYTES.",
    ),
    4023: Entry(
        (Fault.SIZES_DIFFER,),
        _INPUT,
        "The {count} input files specified for concatenation will not create an output with a "
        "consistent resolution with the specified preset. Use a preset with different "
        "PaddingPolicy, SizingPolicy, MaxWidth, and MaxHeight settings.",
        "The preset gives the stitched inputs different frame sizes.",
        "Use a preset with PaddingPolicy `Pad`, or SizingPolicy `Fill` or `Stretch`.",
    ),
    4024: Entry(
        (Fault.THUMBNAIL_SIZES_DIFFER,),
        _INPUT,
        "The {count} input files specified for concatenation will not create thumbnails with a "
        "consistent resolution with the specified preset. Use a preset with different thumbnail "
        "PaddingPolicy, SizingPolicy, MaxWidth, and MaxHeight settings.",
        "The preset gives the stitched inputs different thumbnail sizes.",
        "Give the preset's Thumbnails PaddingPolicy `Pad`, or SizingPolicy `Fill` or `Stretch`.",
    ),
    4025: Entry(
        (Fault.VIDEO_MISMATCH,),
        _INPUT,
        "At least one media file (input #{number}) doesn't match the others. All media files must "
        "have either video or no video.",
        "Some of the stitched inputs have video and some do not.",
        "Leave out the odd input, or give it a picture.",
    ),
    4026: Entry(
        (Fault.AUDIO_MISMATCH,),
        _INPUT,
        "At least one media file (input #{number}) doesn't match the others. All media files must "
        "have either audio or no audio.",
        "Some of the stitched inputs have audio and some do not.",
        "Leave out the odd input, or give it a silent audio track.",
    ),
    4100: Entry(
        (Fault.EMBEDDED_CAPTIONS_UNREADABLE,),
        _FILE,
        f"{SERVICE} detected an embedded caption track but could not interpret it.",
        "A caption track inside the input is damaged throughout.",
        "Use the merge policy `Override` with a caption file, or leave Captions out.",
    ),
    4101: Entry(
        (Fault.CAPTIONS_UNREADABLE,),
        _FILE,
        f"{SERVICE} could not interpret the specified caption file for Amazon S3 "
        "bucket={bucket}, key={key}.",
        "The caption file has no usable cue, or is not SRT, WebVTT, SCC or a kind of TTML.",
        "Correct the line that the message names.",
    ),
    4102: Entry(
        (Fault.CAPTIONS_NOT_UTF8,),
        _FILE,
        f"{SERVICE} could not interpret the specified caption file since it was not UTF-8 "
        "encoded: Amazon S3 bucket={bucket}, key={key}.",
        "The caption file is in another encoding, such as UTF-16 or Windows-1252.",
        "Save it as UTF-8.",
    ),
    4103: Entry(
        (Fault.TOO_MANY_CAPTION_TRACKS,),
        _FILE,
        f"{SERVICE} was unable to process all of your caption tracks because you exceeded "
        "{maximum}, the maximum number of caption tracks.",
        "The inputs have too many caption tracks.",
        "Use the merge policy `Override` with only the caption files that you need.",
    ),
    4104: Entry(
        (Fault.TOO_MANY_CLOSED_CAPTIONS,),
        _FILE,
        f"{SERVICE} could not generate a master playlist because the desired output contains "
        "{count} embedded captions, when the maximum is 4.",
        "An output in a playlist would carry more than four embedded caption tracks.",
        "Embed at most four languages, or use `webvtt`.",
    ),
    4105: Entry(
        (Fault.CAPTION_FRAME_RATE,),
        _FILE,
        f"{SERVICE} cannot embed your caption tracks because frame rate {{rate}} is not supported "
        "for CEA-708 - only frame rates [29.97, 30] are supported.",
        "`cea-708` was asked for on an output of another frame rate.",
        "Use a preset with FrameRate 29.97 or 30, or another caption format.",
    ),
    4106: Entry(
        (Fault.CAPTION_FORMAT_FULL,),
        _FILE,
        f"{SERVICE} cannot embed your caption tracks because format {{format}} supports only "
        "{count} caption track(s).",
        "There are more languages than the embedded format can hold.",
        "Give fewer languages, or use a sidecar format such as `webvtt`.",
    ),
    9000: Entry(
        (Fault.CRASHED,),
        "Internal Service Error",
        _INTERNAL,
        "The media process crashed on each of its tries.",
        "Send the job again. If it fails alike, the input crashes the decoder: export it afresh.",
        retry=True,
    ),
    9001: Entry(
        (Fault.OVER_LIMIT,),
        "Internal Service Error",
        _INTERNAL,
        "The media process passed its limit on time, memory or scratch space.",
        "Free or raise what the message names, then send the job again.",
        retry=True,
    ),
    9999: Entry(
        (Fault.INTERNAL,),
        "Internal Service Error",
        _INTERNAL,
        "The service met a fault that it did not expect.",
        "Send the job again. The server's log has the details under the job's ID.",
        retry=True,
    ),
}
_NUMBERS = {fault: number for number, entry in JOB_ERRORS.items() for fault in entry.faults}


def error_number(failure: Failure) -> int:
    return _NUMBERS[failure.kind]


def error_message(failure: Failure) -> str:
    if failure.kind == Fault.FILE_TOO_LARGE:
        failure = replace(failure, fields=failure.fields | {"field": _USES[failure.fields["use"]]})
    return failure.worded(JOB_ERRORS[error_number(failure)].message)
