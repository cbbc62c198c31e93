"""The operations that need no worker: saved settings, queues, lists, tokens, tags and rights."""

import json
import subprocess
import sys
from uuid import uuid4

import pytest
from botocore.exceptions import ClientError

from reelastic.db.database import open_database
from reelastic.frontends.access_keys import create_key
from reelastic.frontends.mediaconvert import api, model, names
from reelastic.frontends.mediaconvert.operations.submission import TOKEN_MILLIS
from reelastic.service.context import Context
from reelastic.settings import load_settings
from tests.support import wire
from tests.support.converting import Api, V, sdk_form
from tests.support.faults import sql
from tests.support.installation import job_fields
from tests.support.mediaconvert import aac, file_group, h264, job_settings, output, source
from tests.support.service import ROLE

ARN = "arn:aws:mediaconvert:us-east-1:000000000000"
PLAIN = job_settings("a.mp4")


def unique():
    return uuid4().hex


def post(idle, path, body):
    return wire.call(idle.service, "POST", V + path, body)


def create(idle, settings=PLAIN, **members):
    return post(idle, "/jobs", {"role": ROLE, "settings": settings} | members)


def paged(idle, operation, query, **fields):
    pages = idle.get_paginator(operation).paginate(**fields, PaginationConfig={"PageSize": 2})
    return list(pages.search(query))


def with_key(idle, *arguments, **limits):
    settings = load_settings(idle.service.environ)
    database = open_database(settings)
    key = create_key(Context(settings, database), "", *arguments, **limits)
    database.close()
    return Api(idle.service, key.id, key.secret)


def test_every_operation_of_the_model_is_answered_or_refused_by_name(idle):
    assert set(api.HANDLERS) == set(names.OPERATIONS)
    for name, operation in model.service_model()["operations"].items():
        if name not in api.HANDLERS:
            path = operation["http"]["requestUri"].format(id="a", arn="a")
            answer = wire.call(idle.service, operation["http"]["method"], path)
            assert answer.error == (400, "BadRequestException")
            assert answer.json == {"message": f"Reelastic does not support the operation {name}."}
    assert post(idle, "/newer", {}).error == (404, "NotFoundException")


def test_a_service_loads_the_model_only_for_this_api():
    script = (
        "import sys, reelastic.cli.serve, reelastic.cli.keys\n"
        "from reelastic.frontends.mediaconvert import model\n"
        "assert model.service_model.cache_info().currsize == 0\n"
        "assert not [name for name in sys.modules if 'mediaconvert.translate' in name]"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_describe_endpoints_gives_the_address_by_which_the_client_came(idle):
    assert idle.describe_endpoints(MaxResults=0)["Endpoints"] == [{"Url": idle.service.url}]
    proxied = {"Host": "video.example", "X-Forwarded-Proto": "https"}
    answer = wire.call(idle.service, "POST", f"{V}/endpoints", {}, proxied)
    assert answer.json == {"endpoints": [{"url": "https://video.example"}]}


@pytest.mark.causes("mediaconvert:BadRequestException")
@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"settings": None}, "The 'settings' field is required."),
        ({"priority": 51}, "/priority: Should be <= 50"),
        ({"priority": 1.5}, "/priority: Should be a whole number"),
        ({"priority": True}, "/priority: Should be a number"),
        ({"role": ""}, "/role: Should be a role's ARN"),
        ({"queue": "a\0"}, "/queue: Should be a string"),
        ({"userMetadata": {"a/b": []}}, "/userMetadata/a~1b: Should be a string"),
        ({"clientRequestToken": "é"}, "/clientRequestToken: "),
        ({"hopDestinations": [{"priority": 51}]}, "/hopDestinations/0/priority: "),
        ({"accelerationSettings": {}}, "/accelerationSettings: mode is a required property"),
        ({"newer": 1}, "/newer: Reelastic does not know this member"),
        ({"settings": PLAIN | {"inputs": {}}}, "/inputs: Should be an array"),
        ({"settings": job_settings([source("a", newer="ON")])}, "/inputs/0/newer: "),
        ({"settings": job_settings([source("a", psiControl="NEW")])}, "/inputs/0/psiControl: "),
        (
            {"settings": job_settings("a", file_group(destination="s3://out/\n"))},
            "/outputGroups/0/outputGroupSettings/fileGroupSettings/destination: Should match",
        ),
    ],
)
def test_a_bad_request_gets_its_pointer(idle, members, message):
    answer = create(idle, **members)
    assert answer.error == (400, "BadRequestException")
    assert answer.json["message"].startswith(message)


def test_what_loose_or_newer_clients_send_is_accepted(idle):
    loose = output(videoDescription=h264("160", 90.0), nameModifier=None, newer="DISABLED")
    settings = job_settings("a.mp4", file_group(loose | {"extension": None}))
    members = {"userMetadata": {"id": 7}, "accelerationSettings": {"mode": "PREFERRED"}}
    job = create(idle, settings, hopDestinations=[{"waitMinutes": 5}], **members).json["job"]
    assert job["hopDestinations"] == [{"waitMinutes": 5}]
    assert (job["settings"], job["userMetadata"]) == (PLAIN, {"id": "7"})
    assert job["accelerationStatus"] == "NOT_ACCELERATED"


def test_a_token_holds_for_one_minute_and_one_key(idle):
    token = {"ClientRequestToken": unique()}
    first = idle.submit(PLAIN, **token)
    assert idle.submit(job_settings("other.mp4"), JobTemplate="missing", **token) == first
    assert with_key(idle).submit(PLAIN, **token) != first
    aging = "UPDATE jobs SET submitted_at = submitted_at - ? WHERE id = ?"
    sql(idle.service, aging, TOKEN_MILLIS + 1, first)
    later = idle.submit(PLAIN, **token)
    assert idle.submit(PLAIN, **token) == later != first


def test_jobs_are_listed_and_searched_by_the_page(idle):
    queue, word = unique(), unique()
    idle.create_queue(Name=queue)
    keys = [f"{word}/Film_{n}%.mp4" if n % 2 else f"{word}/filmX{n}.mp4" for n in range(5)]
    ids = [idle.submit(job_settings(key), Queue=f"{ARN}:queues/{queue}") for key in keys]
    elsewhere = idle.submit(job_settings(keys[1]))
    idle.service.client.create_job(**job_fields(idle.service.pipeline()))
    idle.cancel_job(Id=ids[3])

    def found(operation, **fields):
        return paged(idle, operation, "Jobs[].Id", **fields)

    assert found("list_jobs", Queue=queue) == ids[::-1]
    assert found("list_jobs", Queue=queue, Order="ASCENDING") == ids
    assert found("list_jobs", Queue=queue, Status="CANCELED") == [ids[3]]
    assert idle.list_jobs(MaxResults=1)["Jobs"] == [idle.job(elsewhere)]
    assert found("search_jobs", InputFile=word, Queue=queue, Order="ASCENDING") == ids
    assert found("search_jobs", InputFile=f"{word}/film_") == [elsewhere, ids[3], ids[1]]
    assert found("search_jobs", InputFile=f"s3://in/{keys[3]}", Status="SUBMITTED") == []
    with pytest.raises(idle.exceptions.BadRequestException, match="nextToken"):
        idle.list_jobs(NextToken="x")


@pytest.mark.causes("mediaconvert:NotFoundException")
def test_presets_are_saved_changed_listed_and_expanded(idle):
    category, name = unique(), f"web {unique()}/é"
    settings = sdk_form(output(), "PresetSettings")
    made = idle.create_preset(Name=name, Category=category, Settings=settings)["Preset"]
    assert (made["Arn"], made["Type"]) == (f"{ARN}:presets/{name}", "CUSTOM")
    assert idle.get_preset(Name=made["Arn"])["Preset"] == made
    with pytest.raises(idle.exceptions.ConflictException):
        idle.create_preset(Name=name, Settings=settings)
    changed = idle.update_preset(Name=name, Description="small")["Preset"]
    assert (changed["Description"], changed["Settings"]) == ("small", settings)
    others = [f"{letter} {category}" for letter in "abcd"]
    for other in reversed(others):
        idle.create_preset(Name=other, Category=category, Settings=settings)
    listed = paged(idle, "list_presets", "Presets[].Name", Category=category)
    assert listed == [*others, name]
    assert (
        paged(idle, "list_presets", "Presets[].Name", Category=category, Order="DESCENDING")
        == (listed[::-1])
    )

    own = {"preset": name, "nameModifier": "_a", "videoDescription": {"width": 320}}
    job = create(idle, job_settings("a.mp4", file_group(own))).json["job"]
    expanded = output(videoDescription=h264(320), preset=name, nameModifier="_a")
    assert job["settings"]["outputGroups"][0]["outputs"] == [expanded]
    idle.delete_preset(Name=name)
    answer = create(idle, job_settings("a.mp4", file_group(own)))
    assert answer.error == (404, "NotFoundException")
    assert answer.json["message"] == f"The specified preset was not found: presetArn={made['Arn']}."


def test_a_preset_with_a_feature_that_we_lack_is_refused(idle):
    settings = {
        "videoDescription": {"videoPreprocessors": {"dolbyVision": {"profile": "PROFILE_5"}}}
    }
    answer = post(idle, "/presets", {"name": unique(), "settings": settings})
    assert answer.json["message"].startswith("/videoDescription/videoPreprocessors")


def test_system_items_are_listed_apart_and_cannot_be_changed(idle):
    name = "System-Avc_16x9_720p_29_97fps_5000kbps"
    assert name in paged(idle, "list_presets", "Presets[].Name", ListBy="SYSTEM", Category="HLS")
    assert "SYSTEM" not in paged(idle, "list_presets", "Presets[].Type")
    assert len(idle.list_job_templates(ListBy="SYSTEM")["JobTemplates"]) == 5
    for change in (idle.delete_preset, idle.update_preset):
        with pytest.raises(idle.exceptions.BadRequestException, match="system preset"):
            change(Name=name)


def test_a_job_is_laid_over_its_template(idle):
    name, queue = unique(), unique()
    idle.create_queue(Name=queue)
    saved = {
        "inputs": [{"audioSelectors": {"Audio Selector 1": {}}}],
        "outputGroups": [file_group()],
    }
    template = {"name": name, "settings": saved, "queue": queue, "priority": 5}
    assert post(idle, "/jobTemplates", template).status == 201
    given = {"inputs": [{"fileInput": "s3://in/a.mp4"}]}

    job = create(idle, given, jobTemplate=name).json["job"]
    assert (job["settings"], job["jobTemplate"]) == (PLAIN, f"{ARN}:jobTemplates/{name}")
    assert (job["queue"], job["priority"]) == (f"{ARN}:queues/{queue}", 5)

    def merged(*groups, **members):
        answer = create(idle, given | {"outputGroups": list(groups)}, jobTemplate=name, **members)
        return answer.json["job"]["settings"]["outputGroups"]

    moved = {"outputGroupSettings": {"fileGroupSettings": {"destination": "s3://out/b/"}}}
    assert merged(moved | {"outputs": []}) == [file_group(destination="s3://out/b/")]
    leaf = {"audioDescriptions": [{"codecSettings": {"aacSettings": {"bitrate": 96_000}}}]}
    more = output(nameModifier="_2")
    assert merged({"outputs": [leaf, more]}) == [
        file_group(output(audioDescriptions=[aac(bitrate=96_000)]), more)
    ]
    assert merged(*saved["outputGroups"], priority=0) == saved["outputGroups"]
    preset = "System-Generic_Hd_Mp4_Avc_Aac_16x9_1280x720p_24Hz_4.5Mbps"
    [group] = merged({"outputs": [{"preset": preset}]})
    assert group["outputs"][0]["videoDescription"]["width"] == 1280
    assert idle.get_job_template(Name=name)["JobTemplate"]["Settings"] == sdk_form(saved)
    idle.delete_job_template(Name=name)
    assert create(idle, given, jobTemplate=name).status == 404


def test_queues(idle):
    default = idle.get_queue(Name="Default")["Queue"]
    assert (default["Type"], default["Status"]) == ("SYSTEM", "ACTIVE")
    assert default["PricingPlan"] == "ON_DEMAND"
    name = unique()
    idle.create_queue(Name=name, Description="night")
    assert {name, "Default"} <= set(paged(idle, "list_queues", "Queues[].Name"))
    job = idle.submit(PLAIN, Queue=name)
    paused = idle.update_queue(Name=name, Status="PAUSED")["Queue"]
    assert (paused["Description"], paused["SubmittedJobsCount"]) == ("night", 1)
    for refused, call, fields in [
        ("Conflict", idle.delete_queue, {"Name": name}),
        ("Conflict", idle.create_queue, {"Name": "Default"}),
        ("BadRequest", idle.delete_queue, {"Name": "Default"}),
        ("BadRequest", idle.create_queue, {"Name": "paid", "PricingPlan": "RESERVED"}),
    ]:
        with pytest.raises(ClientError, match=refused):
            call(**fields)
    idle.cancel_job(Id=job)
    idle.delete_queue(Name=name)
    assert create(idle, queue=name).status == 404
    assert idle.job(job)["Queue"] == paused["Arn"]


def test_each_kind_of_resource_has_tags(idle):
    tags = {"Tags": {"team": "news", "cost": ""}}
    arns = [
        idle.create_queue(Name=unique(), **tags)["Queue"]["Arn"],
        idle.create_preset(Name=unique(), Settings={}, **tags)["Preset"]["Arn"],
        idle.create_job_template(Name=unique(), Settings={}, **tags)["JobTemplate"]["Arn"],
        f"{ARN}:jobs/{idle.submit(PLAIN, **tags)}",
    ]
    for arn in arns:
        idle.tag_resource(Arn=arn, Tags={"year": "2020"})
        idle.untag_resource(Arn=arn, TagKeys=["team", "absent"])
        found = idle.list_tags_for_resource(Arn=arn)["ResourceTags"]
        assert found == {"Arn": arn, "Tags": {"cost": "", "year": "2020"}}
        with pytest.raises(idle.exceptions.NotFoundException):
            idle.tag_resource(Arn=arn + "x", Tags={})
    with pytest.raises(idle.exceptions.BadRequestException, match="at most 50"):
        idle.tag_resource(Arn=arn, Tags={str(n): "" for n in range(49)})


@pytest.mark.causes("mediaconvert:ForbiddenException")
def test_a_key_for_the_first_api_gains_nothing_from_shared_names(idle):
    pipeline = idle.service.pipeline()
    for limited in (
        with_key(idle, ["CreateJob", "ListPresets"]),
        with_key(idle, ["*"]),
        with_key(idle, [], [pipeline]),
    ):
        for call in (limited.list_presets, lambda key=limited: key.submit(PLAIN)):
            with pytest.raises(ClientError, match=r"Forbidden.* perform: mediaconvert:"):
                call()


def test_a_key_for_one_queue_sees_no_other(idle):
    name = unique()
    idle.create_queue(Name=name)
    limited, foreign = with_key(idle, queue_names=[name]), idle.submit(PLAIN)
    own = limited.submit(PLAIN, Queue=name)
    assert paged(limited, "list_jobs", "Jobs[].Id") == [own]
    assert paged(limited, "search_jobs", "Jobs[].Id", InputFile="a.mp4") == [own]
    assert paged(limited, "list_queues", "Queues[].Name") == [name]
    for refused, call in [
        ("Forbidden", lambda: limited.submit(PLAIN)),
        ("Forbidden", lambda: limited.update_queue(Name="Default", Status="PAUSED")),
        ("Forbidden", lambda: limited.list_jobs(Queue="Default")),
        ("Forbidden", lambda: limited.delete_preset(Name="any")),
        ("Forbidden", lambda: limited.probe(InputFiles=[{"FileUrl": "s3://in/a"}])),
        ("NotFound", lambda: limited.cancel_job(Id=foreign)),
        ("NotFound", lambda: limited.tag_resource(Arn=f"{ARN}:jobs/{foreign}", Tags={})),
    ]:
        with pytest.raises(ClientError, match=refused):
            call()


def test_neither_api_shows_the_other_s_jobs(idle):
    first = idle.service.client.create_job(**job_fields(idle.service.pipeline()))["Job"]["Id"]
    with pytest.raises(ClientError, match="NotFoundException"):
        idle.job(first)
    with pytest.raises(ClientError, match="ResourceNotFoundException"):
        idle.service.job(idle.submit(PLAIN))


@pytest.mark.causes(
    *(f"mediaconvert:{name}Exception" for name in ("ServiceQuotaExceeded", "TooManyRequests")),
    "mediaconvert:InternalServerErrorException",
)
def test_quotas_throttles_and_faults(start_service):
    limits = {"max_queued_jobs": 1, "request_rate": 1, "request_burst": 3}
    small = Api(start_service(workers=0, **limits))
    job = small.submit(PLAIN)
    assert create(small).error == (402, "ServiceQuotaExceededException")
    sql(small.service, "UPDATE jobs SET request = '{'")
    answers = [wire.call(small.service, "GET", f"{V}/jobs/{job}") for _ in range(50)]
    assert answers[0].error == (500, "InternalServerErrorException")
    assert (429, "TooManyRequestsException") in {answer.error for answer in answers}


def test_import_takes_cli_replies_and_console_exports(idle, tmp_path):
    preset, template, queue, lacking = (unique() for _ in range(4))
    saved = {"Arn": f"arn:aws:mediaconvert:eu-west-1:111122223333:presets/{preset}"}
    saved |= {"Name": preset, "Type": "CUSTOM", "CreatedAt": "2020-06-04T17:05:28+02:00"}
    saved["Settings"] = sdk_form(output(), "PresetSettings")
    system = {"Name": "System-Avc_16x9_720p_29_97fps_5000kbps", "Settings": {}}
    groups = [file_group({"preset": saved["Arn"]})]
    exported = {
        "Name": template,
        "HopDestinations": [],
        "Settings": sdk_form({"outputGroups": groups}),
    }
    exported["Queue"] = f"arn:aws:mediaconvert:eu-west-1:111122223333:queues/{queue}"
    queues = [
        {"Name": n, "PricingPlan": "ON_DEMAND", "SubmittedJobsCount": 3} for n in (queue, "Default")
    ]
    files = {
        "presets": (json.dumps({"Presets": [saved, system]}), "utf-16"),
        "template": (json.dumps(exported, indent=2).replace("\n", "\r\n"), "utf-8-sig"),
        "queues": (json.dumps({"Queues": queues}), "utf-8"),
        "lacking": (
            json.dumps(
                {
                    "Name": lacking,
                    "Settings": {"Inputs": [], "KantarWatermark": {"ChannelName": "a"}},
                }
            ),
            "ascii",
        ),
    }
    for name, (text, encoding) in files.items():
        (tmp_path / name).write_bytes(text.encode(encoding))
    paths = [tmp_path / name for name in files]

    (tmp_path / "bad").write_text(json.dumps({"Preset": {"Name": "a", "Settings": {"Newer": 1}}}))
    with pytest.raises(subprocess.CalledProcessError):
        idle.service.cli("import", *paths, tmp_path / "bad")
    printed = idle.service.cli("import", *paths)
    assert printed.endswith("4 imported, 1 here already.\n")
    assert "will be refused: /kantarWatermark: " in printed
    assert idle.get_preset(Name=preset)["Preset"]["CreatedAt"].timestamp() == 1591283128
    job = create(idle, {"inputs": PLAIN["inputs"]}, jobTemplate=template).json["job"]
    assert job["queue"] == f"{ARN}:queues/{queue}"
    assert job["settings"]["outputGroups"] == [file_group(output(preset=saved["Arn"]))]

    queues = idle.get_paginator("list_queues").paginate().build_full_result()
    (tmp_path / "own").write_text(json.dumps(queues, default=str))
    assert "differ" not in idle.service.cli("import", tmp_path / "own")


def test_a_system_preset_that_is_not_listed_is_what_its_name_says(idle, tmp_path):
    name = "System-Generic_Hd_Mp4_Av1_Aac_16x9_1920x1080p_30Hz_5Mbps_Qvbr_Vq7"

    def video():
        job = create(idle, job_settings("a", file_group({"preset": name}))).json["job"]
        return job["settings"]["outputGroups"][0]["outputs"][0]["videoDescription"]

    own = video()["codecSettings"]["av1Settings"]
    assert (own["maxBitrate"], own["qvbrSettings"]) == (5_000_000, {"qvbrQualityLevel": 7})
    assert idle.get_preset(Name=name)["Preset"]["Settings"]["VideoDescription"]["Width"] == 1920
    (tmp_path / "saved").write_text(json.dumps({"name": name, "settings": output()}))
    idle.service.cli("import", tmp_path / "saved")
    assert video() == h264()
