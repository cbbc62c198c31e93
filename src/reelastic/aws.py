"""Clients for AWS and compatible servers, acting as a pipeline's role or as this server.

Credentials and endpoints come from the SDK's usual variables and files.
"""

import functools
import threading
from typing import Any
from urllib.parse import urlsplit

import botocore.session
from botocore import exceptions
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.config import Config
from botocore.configprovider import ConfiguredEndpointProvider
from botocore.credentials import DeferredRefreshableCredentials

from reelastic.retry import Backoff
from reelastic.settings import Settings
from reelastic.spec.failures import Fault, JobError

Client = Any
FAULTS = (exceptions.BotoCoreError, exceptions.ClientError)
NO_EMAIL_GRANTEES = (
    "Amazon S3 has refused grants to email addresses since October 2025; name the account by its "
    "canonical user ID."
)
_AWS_DOMAINS = (".amazonaws.com", ".amazonaws.com.cn", ".api.aws")

_CONFIG = Config(
    retries={"total_max_attempts": 1},  # Backoff does the repeating
    connect_timeout=5,
    read_timeout=30,
    max_pool_connections=32,
    # Many compatible servers refuse the newer checksums; uploads carry an MD5 instead.
    request_checksum_calculation="when_required",
    response_checksum_validation="when_required",
)
_S3_CONFIG = _CONFIG.merge(Config(signature_version="s3v4"))  # presigning defaults to version 2
_TRANSIENT_CODES = {
    *("RequestTimeout", "SlowDown", "OperationAborted"),
    *("BadDigest", "IncompleteBody", "InternalError"),
    *("Throttling", "Throttled", "ThrottlingException", "RequestThrottled", "KMSThrottling"),
}
_BROKEN_CONNECTION = (
    exceptions.ConnectionError,
    exceptions.HTTPClientError,
    exceptions.IncompleteReadError,
)
_sessions = threading.RLock()  # clients are thread-safe; the sessions that make them are not


class _BadAddress(exceptions.BotoCoreError):  # type: ignore[misc]
    fmt = (
        "The region, or an AWS_ENDPOINT_URL (which begins with http:// or https://), is not valid."
    )


def error_code(error: Exception) -> str:
    """The server's name for a fault, or the SDK's where no reply came."""
    if isinstance(error, exceptions.ClientError):
        return str(error.response.get("Error", {}).get("Code") or http_status(error))
    return type(error).__name__


def http_status(error: Exception) -> int:
    """0 where no reply came."""
    if isinstance(error, exceptions.ClientError):
        return int(error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0))
    return 0


def is_transient(error: Exception) -> bool:
    if isinstance(error, JobError) and isinstance(error.__cause__, FAULTS):
        return is_transient(error.__cause__)
    if isinstance(error, _BROKEN_CONNECTION):
        return not isinstance(error, exceptions.SSLError)
    return http_status(error) in {429, 500, 502, 503, 504} or error_code(error) in _TRANSIENT_CODES


def describe(error: Exception, service: str) -> str:
    """A sentence for users. The SDK's own text can hold addresses, so it is left out."""
    if isinstance(error, _BadAddress):
        return f"{service} could not be called. {error}"
    if isinstance(error, exceptions.NoCredentialsError):
        return f"The server has no AWS credentials to call {service} with."
    if isinstance(error, exceptions.ClientError):
        return f"{service} answered {error_code(error)}."
    return f"The call to {service} failed with {error_code(error)}."


def region_of(arn: str) -> str | None:
    """None for what is no ARN, such as a bare key ID or alias."""
    parts = arn.split(":")
    return (parts[3] or None) if len(parts) > 5 else None


def client(settings: Settings, service: str, role: str | None, region: str | None = None) -> Client:
    """A shared client. Its calls raise JobError 2000 when the role cannot be assumed."""
    with _sessions:
        acting = role if settings.assume_role else None
        return _client(service, region or settings.region, acting, settings.region)


def call(
    settings: Settings,
    service: str,
    role: str | None,
    region: str | None,
    operation: str,
    **request: Any,
) -> Any:
    """One operation, repeated through transient faults."""
    return Backoff(timeout=settings.retry_seconds).run(
        lambda: getattr(client(settings, service, role, region), operation)(**request), is_transient
    )


def signed(
    settings: Settings,
    service: str,
    role: str | None,
    region: str,
    url: str,
    headers: dict[str, str],
    body: bytes,
) -> dict[str, str]:
    """The headers of a POST that the SDK has no client for, with its SigV4 signature."""
    with _sessions:
        session = _session(role if settings.assume_role else None, settings.region)
        credentials = session.get_credentials()
    request = AWSRequest("POST", url, headers, body)
    SigV4Auth(credentials and credentials.get_frozen_credentials(), service, region).add_auth(
        request
    )
    return dict(request.headers)


def is_amazon_s3(settings: Settings) -> bool:
    """Whether S3 is AWS's own, by the SDK's configuration. It calls nothing."""
    with _sessions:
        session = _session(None, settings.region)
        if session.get_config_variable("ignore_configured_endpoint_urls"):
            return True
        url = ConfiguredEndpointProvider(
            session.full_config, session.get_scoped_config(), "s3"
        ).provide()
    return not url or (urlsplit(url).hostname or "").endswith(_AWS_DOMAINS)


def ca_bundle(settings: Settings) -> str | None:
    with _sessions:
        bundle: str | None = _session(None, settings.region).get_config_variable("ca_bundle")
        return bundle


@functools.lru_cache(maxsize=256)
def _client(service: str, region: str, role: str | None, sts_region: str) -> Client:
    config = _S3_CONFIG if service == "s3" else _CONFIG
    session = _session(role, sts_region)
    if session.get_credentials() is None:  # a cached client would never look for them again
        raise exceptions.NoCredentialsError
    try:
        return session.create_client(service, region_name=region, config=config)
    except ValueError as error:
        raise _BadAddress from error


@functools.lru_cache(maxsize=256)
def _session(role: str | None, sts_region: str) -> botocore.session.Session:
    session = botocore.session.Session()
    session.register("before-parameter-build.s3", _use_regional_host)
    if role:
        # Sessions would each load their own copy of the service models.
        loader = _session(None, sts_region).get_component("data_loader")
        session.register_component("data_loader", loader)
        # botocore refreshes these before they expire, but has no public way to install them.
        assume = functools.partial(_assume, role, sts_region)
        session._credentials = DeferredRefreshableCredentials(assume, "sts-assume-role")
    return session


def _use_regional_host(context: dict[str, Any], **_: Any) -> None:
    """botocore presigns for S3's global host, which knows no new bucket and no newer region.

    Its setting against that, virtual addressing, would break most compatible servers.
    """
    context["use_global_endpoint"] = False


def _assume(role: str, region: str) -> dict[str, str]:
    try:
        with _sessions:
            sts = _client("sts", region, None, region)
        granted = sts.assume_role(RoleArn=role, RoleSessionName="reelastic")["Credentials"]
    except FAULTS as error:
        remedy = (
            "The role's trust policy must allow sts:AssumeRole to the identity that this server "
            "runs as, not only to elastictranscoder.amazonaws.com."
            if error_code(error) in ("AccessDenied", "403")  # the SDK finds no code in Ceph's reply
            else "Check the server's credentials; without STS, set REELASTIC_ASSUME_ROLE=false."
        )
        # AWS's own STS denies a role that is missing, and does not say so.
        if error_code(error) in ("NoSuchEntity", "404"):
            cause = "It does not exist, or the server has no STS (REELASTIC_ASSUME_ROLE=false)."
            raise JobError(Fault.ROLE_REFUSED, cause, role=role, reason="missing") from error
        raise JobError(
            Fault.ROLE_REFUSED, f"{describe(error, 'STS')} {remedy}", role=role
        ) from error
    return {
        "access_key": granted["AccessKeyId"],
        "secret_key": granted["SecretAccessKey"],
        "token": granted["SessionToken"],
        "expiry_time": granted["Expiration"].isoformat(),
    }
