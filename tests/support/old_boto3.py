"""Reads calls as JSON lines, makes them with the old boto3, and prints the replies."""

import json
import sys

import boto3
import botocore
from botocore.exceptions import ClientError

assert botocore.__version__ == "1.42.15", botocore.__version__
client = boto3.client("elastictranscoder")

for line in sys.stdin:
    method, parameters = json.loads(line)
    try:
        reply = getattr(client, method)(**parameters)
    except ClientError as error:
        reply = error.response
    print(json.dumps(reply), flush=True)
