import re

import pytest
from playwright.sync_api import expect

from reelastic.frontends.elastictranscoder.errors import JOB_ERRORS
from tests.console.visitor import fields
from tests.support.browser import PATIENCE_MS, browser, page  # noqa: F401
from tests.support.faults import taken
from tests.support.media import make_clip
from tests.support.presets import GENERIC_720P
from tests.support.service import ACCESS_KEY_ID, SECRET_ACCESS_KEY, eventually
from tests.support.workloads import preset

expect.set_options(timeout=PATIENCE_MS)

TEMPLATE = "System-Ott_Hls_Ts_Avc_Aac"
THREE_FILES = """() => {
    const dragged = new DataTransfer();
    for (const name of "abc") dragged.items.add(new File(["film"], `${name}.mp4`));
    return dragged;
}"""
# The pages pause for 1 to 3 s between their refreshes.
HURRIED = """{
    const real = setTimeout;
    window.setTimeout = (action, ms = 0, ...rest) => real(action, ms / 4, ...rest);
}"""
# Names that are longer than a line may break; words may not.
BROKEN_WORDS = r"""() => {
    const [texts, broken] = [document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), []];
    for (let text; (text = texts.nextNode()); ) {
        for (const word of text.data.matchAll(/(?<!\w)[A-Za-z]{2,24}(?!\w)/g)) {
            const range = new Range();
            range.setStart(text, word.index);
            range.setEnd(text, word.index + word[0].length);
            const lines = new Set([...range.getClientRects()].map((box) => box.top));
            if (lines.size > 1) broken.push(word[0]);
        }
    }
    return broken;
}"""


@pytest.fixture
def tab(page):  # noqa: F811
    """Fails the test for a script's error, or for anything that the content policy blocks."""
    faults = []
    page.add_init_script(HURRIED)
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
    yield page
    assert faults == []


def sign_in(tab, service, path=""):
    tab.goto(f"{service.url}/console{path}")
    tab.get_by_label("Access key ID").fill(ACCESS_KEY_ID)
    tab.keyboard.press("Tab")
    tab.keyboard.type(SECRET_ACCESS_KEY)
    tab.keyboard.press("Enter")
    expect(tab.get_by_role("button", name="Sign out")).to_be_visible()


def send_form(tab, path, recipe):
    expect(tab.locator("#drop")).to_be_visible()  # the page's script has run
    tab.get_by_label("Files to upload").set_input_files(path)
    tab.locator(f"input[value={recipe}]").check()
    tab.get_by_role("button", name="Start job").click()


def start_job(tab, path, recipe):
    """Ends on the job's page: the form leaves for it only after the upload, not at the click."""
    send_form(tab, path, recipe)
    tab.wait_for_url(re.compile(r"/jobs/\d{13}-"), wait_until="domcontentloaded")


def play_to_the_end(tab):
    player = tab.locator(".screen")
    player.evaluate("player => Object.assign(player, { playbackRate: 4 }).play()")
    eventually(lambda: player.evaluate("player => player.ended || Boolean(player.error)"))
    assert player.evaluate("player => player.error?.message") is None
    assert player.evaluate("player => player.currentTime") == pytest.approx(2, abs=0.3)
    return player


def test_a_newcomer_goes_from_sign_in_to_a_playing_video(tab, start_service, clip, tmp_path):
    service = start_service(workers=0)
    sign_in(tab, service)
    tab.get_by_role("link", name="Make a pipeline").click()
    tab.get_by_role("button", name="Make pipeline").click()
    start_job(tab, clip, "mp4")
    expect(tab.get_by_text("No worker is running")).to_be_visible()

    # The page follows the job without loading again, and leaves the focus where it is.
    tab.get_by_role("link", name="Videos").focus()
    start_service(command="worker", data=service.data, workers=1)
    expect(tab.locator("#status")).to_have_text("Complete")
    expect(tab.get_by_role("link", name="Videos")).to_be_focused()
    assert play_to_the_end(tab).evaluate("video => video.videoWidth") == 192
    eventually(lambda: tab.locator(".thumbnail img").first.evaluate("image => image.naturalWidth"))

    (tmp_path / "notes.mp4").write_text("This is no video.")
    tab.get_by_role("link", name="New job").click()
    start_job(tab, tmp_path / "notes.mp4", "mp4")
    expect(tab.locator(".trouble")).to_contain_text(JOB_ERRORS[4000].remedy.replace("`", ""))

    failed = tab.url
    tab.get_by_role("link", name="Run again").click()
    tab.get_by_label("Another file").set_input_files(clip)
    tab.get_by_role("button", name="Start job").click()
    expect(tab.locator("#status")).to_have_text("Complete")

    tab.set_viewport_size({"width": 320, "height": 640})
    paths = ["jobs", "jobs/new", "links/new", "pipelines", "pipelines/new", "queues", "workers"]
    paths += ["presets?q=720", f"presets/{GENERIC_720P}", "templates", f"templates/{TEMPLATE}"]
    for address in (tab.url, failed, *(f"{service.url}/console/{path}" for path in paths)):
        tab.goto(address)
        assert tab.evaluate("document.documentElement.scrollWidth") == 320, address
        assert tab.evaluate(BROKEN_WORDS) == [], address


def test_a_portrait_video_fills_a_phone(tab, service, pipeline):
    make_clip(service.bucket("in") / "upright.mp4", 1, size=(108, 192))
    job = service.run(pipeline, **fields("upright.mp4"))
    tab.set_viewport_size({"width": 320, "height": 640})
    sign_in(tab, service, f"/jobs/{job['Id']}")
    box = tab.locator("video").bounding_box()
    assert box["width"] > 280
    assert box["height"] / box["width"] == pytest.approx(16 / 9, abs=0.05)


def test_the_list_keeps_its_filters_and_the_focus(tab, service, paused):
    first = service.submit(paused, **fields("first.mp4"))
    sign_in(tab, service, "/jobs")
    tab.get_by_label("Queue").select_option(paused)
    tab.get_by_role("button", name="Submitted").click()
    tab.wait_for_url(re.compile(f"pipeline={paused}.*status=Submitted"))

    link = tab.locator(f"#job-{first} a")
    link.focus()
    expect(tab.locator(f"#job-{service.submit(paused, **fields())}")).to_be_visible()
    expect(link).to_be_focused()


def test_several_files_are_dropped_and_sending_can_be_canceled(tab, service, paused):
    sign_in(tab, service, f"/jobs/new?pipeline={paused}")
    expect(tab.locator("#drop")).to_be_visible()
    tab.dispatch_event("#drop", "drop", {"dataTransfer": tab.evaluate_handle(THREE_FILES)})
    held = []
    tab.route("**/uploads?*name=b.mp4", lambda route: held.append(route), times=1)
    tab.get_by_role("button", name="Start job").dblclick()
    expect(tab.locator("#files small")).to_have_text(["Started", "0%", ""])
    expect(tab.locator("#sending")).to_contain_text("33%")
    expect(tab.get_by_label("Pipeline or queue")).to_be_disabled()

    tab.on("dialog", lambda dialog: dialog.dismiss())
    with tab.expect_event("dialog") as asked:
        tab.evaluate("setTimeout(() => location.assign('/console/jobs'))")
    assert asked.value.type == "beforeunload"
    tab.get_by_role("button", name="Cancel").click()
    expect(tab.locator("#files small")).to_have_text(["Started", "Canceled", ""])

    tab.get_by_role("button", name="Start job").click()
    tab.wait_for_url("**/console/jobs")
    jobs = service.client.list_jobs_by_pipeline(PipelineId=paused)["Jobs"]
    assert sorted(job["Input"]["Key"][-5:] for job in jobs) == ["a.mp4", "b.mp4", "c.mp4"]


def test_a_long_job_shows_its_progress_and_can_be_stopped(tab, start_service, clip):
    service = start_service(workers=1)
    pipeline = service.pipeline()
    (service.bucket("in") / "clip.mp4").write_bytes(clip.read_bytes())
    sign_in(tab, service, "/jobs")
    outputs = [{"Key": "long.mp4", "PresetId": preset(service, "mp4")}]
    with taken(service, "long.mp4"):  # however fast the machine, the job cannot end
        job = service.submit(pipeline, Inputs=[{"Key": "clip.mp4"}] * 3, Outputs=outputs)
        tab.get_by_role("link", name="clip.mp4 and 2 more").click()
        expect(tab.locator("#progress progress")).to_have_attribute("value", re.compile("[1-9]"))
        tab.get_by_role("button", name="Stop job").click()
        expect(tab.locator("#status")).to_have_text("Canceled")
    assert service.job(job)["Status"] == "Canceled"


@pytest.mark.parametrize("recipe", ["webm", "mp3", "hls", "dash"])
def test_each_kind_of_result_plays(tab, service, pipeline, clip, recipe):
    sign_in(tab, service, f"/jobs/new?pipeline={pipeline}")
    native_hls = "document.createElement('video').canPlayType('application/x-mpegURL')"
    start_job(tab, clip, recipe)
    if recipe == "hls" and not tab.evaluate(native_hls):
        expect(tab.locator("#unplayable")).to_be_visible()
        return
    play_to_the_end(tab)
    if recipe == "dash":
        assert tab.locator("audio.beside").evaluate("audio => audio.currentTime") > 0


def test_a_file_that_is_gone_and_a_refused_upload_say_so(tab, service, pipeline, clip):
    job = service.run(pipeline, **fields(clip.name))
    sign_in(tab, service, f"/jobs/{job['Id']}")
    (service.bucket("out") / job["OutputKeyPrefix"] / "out.mp4").unlink()
    tab.locator("video").evaluate("video => { video.src += '?afresh' }")
    expect(tab.locator("#unplayable")).to_contain_text("not in its bucket")
    tab.reload()
    expect(tab.locator("#gone")).to_be_visible()

    tab.get_by_role("link", name="New job").click()
    send_form(tab, {"name": "a.mp4", "mimeType": "video/mp4", "buffer": b""}, "mp4")
    expect(tab.get_by_role("alert")).to_have_text("The file is empty.")
