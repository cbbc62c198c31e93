"""Amazon Elastic Transcoder's API, version 2012-09-25."""
