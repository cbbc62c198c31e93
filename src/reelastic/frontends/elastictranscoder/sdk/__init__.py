"""Gives current boto3 and AWS CLI, which dropped the service, a model of it."""
