"""Amazon Elastic Transcoder, self-hosted."""
