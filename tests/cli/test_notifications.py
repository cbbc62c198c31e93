from typer.testing import CliRunner

from reelastic.cli.notifications import app
from tests.support.presets import SMALL_MP4
from tests.support.receiver import Receiver
from tests.support.service import eventually

TOPIC = "arn:aws:sns:us-east-1:000000000000:events"


def test_what_was_given_up_on_is_listed_and_sent_again(start_service):
    with Receiver(status=500) as receiver:
        service = start_service(workers=1, topics={TOPIC: receiver.url}, notification_seconds=1)

        def notifications(*arguments):
            return CliRunner().invoke(app, [*arguments, "--data", str(service.data)])

        job = service.run(
            service.pipeline(Notifications={"Error": TOPIC}),
            Input={"Key": "missing"},
            Output={"Key": "a", "PresetId": SMALL_MP4},
        )
        eventually(lambda: "given up" in notifications("list").output)
        message_id = receiver.requests[0][2]["MessageId"]
        listed = notifications("list").output
        assert listed.startswith(message_id)
        assert f"ERROR of job {job['Id']}" in listed
        assert "HTTP 500" in listed
        assert "No undelivered" in notifications("list", "--pipeline", "another").output
        assert notifications("resend").exit_code == notifications("resend", "typo").exit_code == 1

        receiver.status = 200
        receiver.requests.clear()
        assert notifications("resend", message_id).output == "Queued 1 for delivery.\n"
        eventually(lambda: "No undelivered" in notifications("list").output)
        assert [envelope["MessageId"] for *_, envelope in receiver.requests] == [message_id]
