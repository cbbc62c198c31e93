import contextlib
import socket
import threading
from base64 import b64encode

import pytest
from cryptography.exceptions import InvalidSignature

from reelastic.notify.message import Notification
from reelastic.notify.routes import Route, check_topics, route_of
from reelastic.notify.sender import Sender, Undelivered, post
from reelastic.notify.signing import certificate_of, make_identity
from reelastic.settings import SettingError, Settings
from tests.support.receiver import Receiver, check_signature
from tests.support.service import ROLE

TOPIC = "arn:aws:sns:us-east-1:000000000000:events"
NOTIFICATION = Notification(
    id="id",
    job_id="job",
    topic=TOPIC,
    role=ROLE,
    state="ERROR",
    subject="Subject",
    message='{\n  "key" : "é"\n}',
    timestamp="2020-01-01T00:00:00.000Z",
)


@pytest.fixture(scope="module")
def identity():
    return make_identity(b"passphrase")


@pytest.fixture
def sender(identity):
    return lambda **settings: Sender(Settings(**settings), lambda: identity, b"passphrase")


def test_an_endpoint_gets_a_signed_envelope(sender, identity):
    with Receiver() as receiver:
        url = receiver.url.replace("//", "//user:p%40ss@") + "/hook é?token=a%20b"
        sender(topics={TOPIC: url}, public_url="https://example.com/").send(NOTIFICATION)
    ((path, headers, envelope),) = receiver.requests
    assert path == "/hook%20%C3%A9?token=a%20b"
    assert headers["Authorization"] == f"Basic {b64encode(b'user:p@ss').decode()}"
    assert headers["x-amz-sns-message-type"] == "Notification"
    assert headers.get_content_type() == "text/plain"
    assert " ".join(envelope) == (
        "Type MessageId TopicArn Subject Message Timestamp SignatureVersion Signature "
        "SigningCertURL UnsubscribeURL"
    )
    assert envelope["Message"] == NOTIFICATION.message
    assert envelope["SigningCertURL"] == "https://example.com/notifications/certificate.pem"
    certificate = certificate_of(identity).encode()
    check_signature(envelope, certificate)
    with pytest.raises(InvalidSignature):
        check_signature(envelope | {"Message": "{}"}, certificate)


def test_the_signing_key_is_stored_locked_and_never_served(identity):
    assert "BEGIN ENCRYPTED PRIVATE KEY" in identity
    assert "PRIVATE" not in certificate_of(identity)


@pytest.mark.parametrize("status", [302, 307, 404, 500])
def test_only_success_is_delivery(sender, status):
    with Receiver(status) as receiver, pytest.raises(Undelivered, match=str(status)) as caught:
        sender(topics={TOPIC: f"{receiver.url}/?token=secret"}).send(NOTIFICATION)
    assert caught.value.transient
    assert "secret" not in str(caught.value)
    assert len(receiver.requests) == 1


def test_a_closed_port_is_named(sender):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        topics = {TOPIC: f"http://127.0.0.1:{closed.getsockname()[1]}"}
        assert "Connection refused" in sender(topics=topics).topic_problem(TOPIC, ROLE)


@contextlib.contextmanager
def endless(start, more):
    """A server whose reply never ends."""

    def talk():
        with contextlib.suppress(OSError), server.accept()[0] as connection:
            connection.recv(1)
            connection.sendall(start)
            while not done.wait(0.02):
                connection.sendall(more)

    done = threading.Event()
    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=talk, daemon=True).start()
        yield f"http://127.0.0.1:{server.getsockname()[1]}"
        done.set()


def test_a_trickle_is_cut_off():
    with (
        endless(b"HTTP/1.1 200 OK\r\nX: ", b"x") as url,
        pytest.raises(Undelivered, match="within"),
    ):
        post(url, {}, b"", seconds=0.3)


def test_a_replys_body_is_not_read():
    with (
        endless(b"HTTP/1.1 418 Teapot\r\n\r\n", b"x") as url,
        pytest.raises(Undelivered, match="418"),
    ):
        post(url, {}, b"")


def test_a_topic_that_leads_nowhere_is_not_tried_again(sender):
    with pytest.raises(Undelivered, match="REELASTIC_TOPICS") as caught:
        sender().send(NOTIFICATION)
    assert not caught.value.transient


@pytest.mark.parametrize(
    ("settings", "to_sns"),
    [
        ({}, False),
        ({"sns": True}, True),
        ({"storage": "s3"}, True),
        ({"storage": "s3", "sns": False}, False),
        ({"storage": "s3", "assume_role": False}, False),
    ],
)
def test_other_topics_go_to_sns_only_on_aws_or_on_request(settings, to_sns):
    assert route_of(Settings(**settings), TOPIC) == (Route("sns", TOPIC) if to_sns else None)


@pytest.mark.parametrize(
    "address",
    ["arn:aws:sqs:eu-west-1:123456789012:q", "https://sqs.eu-west-1.amazonaws.com/123456789012/q"],
)
def test_a_queue_is_named_by_arn_or_url(address):
    route = route_of(Settings(topics={TOPIC: address}), TOPIC)
    assert route == Route("sqs", "arn:aws:sqs:eu-west-1:123456789012:q")


@pytest.mark.parametrize("address", ["", "example.com/hook", "ftp://a", "http://", "http://a:b"])
def test_a_mistyped_address_is_found_at_the_start(address):
    with pytest.raises(SettingError, match=TOPIC):
        check_topics(Settings(topics={TOPIC: address}))
