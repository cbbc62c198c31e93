"""AWS Elemental MediaConvert's API, version 2017-08-29."""
