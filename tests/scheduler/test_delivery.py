import socket
import threading

import pytest
from typer.testing import CliRunner

from reelastic.cli.notifications import app as command
from tests.support.faults import crash, logged, sql
from tests.support.media import make_clip
from tests.support.receiver import Receiver
from tests.support.service import eventually
from tests.support.workloads import SIZE, Workload, heard, notify, states, topic


@pytest.fixture(autouse=True)
def mended(request):
    yield
    if "lone" in request.fixturenames:
        lone = request.getfixturevalue("lone")
        lone.app.status = lone.other.status = 200


def missing(lone):
    return lone.work.request("missing")


def undelivered(service, job_id):
    query = "SELECT state, due_at IS NULL FROM outbox WHERE job_id = ? ORDER BY number"
    return sql(service, query, job_id)


def test_a_message_is_repeated_with_one_id_until_it_arrives(lone):
    service, app = lone.service, lone.app
    app.status = 500
    job = service.run(service.pipeline(Notifications={"Error": topic("app")}), **missing(lone))[
        "Id"
    ]
    eventually(lambda: len(heard(app, job)) >= 2, "a second try")
    app.status = 200
    eventually(lambda: not undelivered(service, job), "the delivery")
    assert len(set(heard(app, job))) == 1


def test_a_final_state_passes_failing_earlier_ones_and_progressing_never_follows_it(lone):
    service, app = lone.service, lone.app
    app.status = lambda path: 200 if path == "/end" else 500
    make_clip(service.bucket("in") / "silent.mp4", 1, size=SIZE, audio=None)  # that is a warning
    pipeline = service.pipeline(Notifications=notify("app", Completed="app-end"))
    job = service.run(pipeline, **lone.work.request("silent"))["Id"]
    eventually(lambda: undelivered(service, job) == [("WARNING", False)], "the final message")
    assert list(dict.fromkeys(states(app, job))) == ["PROGRESSING", "WARNING", "COMPLETED"]

    app.status = 200
    service.cli("notifications", "resend", "--pipeline", pipeline)
    eventually(lambda: not undelivered(service, job), "the warning")
    told = states(app, job)
    assert set(told[told.index("COMPLETED") + 1 :]) == {"WARNING"}


def test_a_message_that_waits_behind_another_is_listed(lone):
    service, answer = lone.service, threading.Event()
    lone.app.status = lambda path: answer.wait() and 200
    pipeline = service.pipeline(Notifications=notify("app"))
    job = service.run(pipeline, **missing(lone))["Id"]
    listed = CliRunner().invoke(
        command, ["list", "--pipeline", pipeline, "--data", str(service.data)]
    )
    answer.set()
    assert f"ERROR of job {job}\n  waits for its turn" in listed.output
    eventually(lambda: states(lone.app, job) == ["PROGRESSING", "ERROR"])


def test_a_failing_endpoint_holds_back_no_other_even_within_a_job(lone):
    service = lone.service
    lone.other.status = 503
    pipeline = service.pipeline(Notifications=notify("app", Progressing="other"))
    job = service.run(pipeline, **lone.work.request("missing"))["Id"]
    eventually(lambda: undelivered(service, job) == [("PROGRESSING", False)], "the ERROR message")
    assert states(lone.app, job) == ["ERROR"]


def test_a_topic_that_leads_nowhere_is_given_up_on_and_kept(lone):
    service = lone.service
    job = service.run(service.pipeline(Notifications=notify("unknown")), **lone.work.request())
    given_up = [("PROGRESSING", True), ("COMPLETED", True)]
    eventually(lambda: undelivered(service, job["Id"]) == given_up, "both to be given up on")


def test_delivery_passes_a_silent_endpoint_resumes_after_a_kill_and_gives_up(start_service):
    with Receiver() as app, Receiver(500) as broken, socket.create_server(("127.0.0.1", 0)) as mute:
        topics = {
            topic("app"): app.url,
            topic("broken"): broken.url,
            topic("mute"): f"http://127.0.0.1:{mute.getsockname()[1]}",
        }
        service = start_service(workers=1, topics=topics)
        work = Workload(service)

        def run(name):
            pipeline = service.pipeline(Notifications=notify(name))
            return service.run(pipeline, **work.request("missing"))["Id"]

        stuck, refused, served = [run("mute") for _ in range(10)], run("broken"), run("app")
        eventually(lambda: states(app, served) == ["PROGRESSING", "ERROR"])
        eventually(lambda: "ERROR" in states(broken, refused))

        crash(service)
        # As after a day of tries, with the next one far off.
        sql(service, "UPDATE outbox SET due_at = 2 * due_at, failing_since = 1")
        service.settings["topics"] = topics | {topic("mute"): app.url}
        service.start()
        for job in stuck:
            eventually(lambda job=job: states(app, job) == ["PROGRESSING", "ERROR"])
        eventually(lambda: undelivered(service, refused) == [("ERROR", 1)])
        assert logged(service, "A notification is given up on: The endpoint answered HTTP 500.")

        broken.status, before = 200, heard(broken, refused)
        service.cli("notifications", "resend", "--all")
        eventually(lambda: not undelivered(service, refused), "the messages to be sent again")
        assert heard(broken, refused)[len(before) :] == before[-1:]
