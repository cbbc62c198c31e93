"""Job errors that come from the request, from storage or from the service itself."""

from reelastic.model.catalogue.entry import SERVICE, Entry

_INTERNAL = f"{SERVICE} encountered an internal error."

GENERAL_ERRORS = {
    1000: Entry(
        "Validation Error",
        "",
        "A value proved unusable once the input had been read, or the input is too long.",
        "Change the value, or raise the limit, that the message names.",
    ),
    1001: Entry(
        "Dependency Error",
        f"{SERVICE} could not generate the playlist because it encountered an error with one or "
        "more of the playlists dependencies.",
        "An output in the playlist failed.",
        "Read the StatusDetail of the playlist's outputs, and put that error right.",
    ),
    2000: Entry(
        "Cannot Assume Role",
        f"{SERVICE} could not assume the role: role={{role}}.",
        "The pipeline's role is missing, or does not trust the credentials that the server has.",
        "Let the server's identity call sts:AssumeRole in the role's trust policy.",
    ),
    3000: Entry(
        "Unclassified Storage Error",
        "A storage error occurred: bucket={bucket}, key={key}.",
        "Storage kept failing, was full, or cannot hold an object with this key.",
        "Put right what the message names, then send the job again.",
        retry=True,
    ),
    3001: Entry(
        "Input Does Not Exist",
        "The specified object does not exist in the specified S3 bucket: "
        "bucket={bucket}, key={key}.",
        "An input, watermark, artwork or caption file is not in the pipeline's input bucket.",
        "Finish the upload before creating the job. Keys are case-sensitive and not URL-encoded.",
    ),
    3002: Entry(
        "Output Already Exists",
        "The specified object could not be saved in the specified bucket because an object by "
        "that name already exists: bucket={bucket}, key={key}.",
        "A file that the job would write is already there, or another job is writing it.",
        "Choose another key, delete the object, or set `reelastic:overwrite` to `true` in "
        "UserMetadata.",
    ),
    3003: Entry(
        "Does Not Have Read Permission",
        f"{SERVICE} does not have permission to read the object: bucket={{bucket}}, key={{key}}.",
        "The pipeline's role, or the server's user for folders, may not read the object.",
        "Allow s3:GetObject and s3:ListBucket on the input bucket, or make the file readable.",
    ),
    3004: Entry(
        "Does Not Have Write Permission",
        f"{SERVICE} does not have permission to write the object: bucket={{bucket}}, key={{key}}.",
        "The pipeline's role, or the server's user for folders, may not write to the bucket.",
        "Allow s3:PutObject on the content and thumbnail buckets, or make the folder writable.",
    ),
    3005: Entry(
        "Bucket Does Not Exist",
        "The specified S3 bucket does not exist: bucket={bucket}.",
        "One of the pipeline's buckets is missing.",
        "Create the bucket (with local storage, the folder DATA/buckets/NAME), or update the "
        "pipeline.",
    ),
    3006: Entry(
        "Does Not Have Write Permission",
        f"{SERVICE} was unable to write the key={{key}} to bucket={{bucket}}, as the key is not "
        "in the same region as the bucket",
        "An `s3-aws-kms` output goes to a bucket in another region than the pipeline's KMS key.",
        "Give the pipeline a KMS key in the bucket's region.",
    ),
    9000: Entry(
        "Internal Service Error",
        _INTERNAL,
        "The media process crashed on each of its tries.",
        "Send the job again. If it fails alike, the input crashes the decoder: export it afresh.",
        retry=True,
    ),
    9001: Entry(
        "Internal Service Error",
        _INTERNAL,
        "The media process passed its limit on time, memory or scratch space.",
        "Free or raise what the message names, then send the job again.",
        retry=True,
    ),
    9999: Entry(
        "Internal Service Error",
        _INTERNAL,
        "The service met a fault that it did not expect.",
        "Send the job again. The server's log has the details under the job's ID.",
        retry=True,
    ),
}
