"""Someone who uses the console over plain HTTP."""

import html
import re
from uuid import uuid4

import requests

from reelastic.db.database import open_database
from reelastic.frontends.access_keys import create_key
from reelastic.service.context import Context
from reelastic.settings import load_settings
from tests.support.presets import SMALL_MP4
from tests.support.service import ACCESS_KEY_ID, PATIENCE, SECRET_ACCESS_KEY


class Visitor:
    def __init__(self, service):
        self.url = service.url
        self.http = requests.Session()
        self.csrf = None

    def send(self, method, path, **options):
        address = self.url + (path if path.startswith("/console") else f"/console{path}")
        reply = self.http.request(method, address, timeout=PATIENCE, **options)
        if "html" in reply.headers.get("Content-Type", ""):
            self.csrf = next(iter(re.findall(r'name="csrf" value="(\w+)"', reply.text)), self.csrf)
        return reply

    def get(self, path, **options):
        return self.send("GET", path, **options)

    def post(self, path, headers=None, **fields):
        return self.send("POST", path, data={"csrf": self.csrf} | fields, headers=headers)

    def upload(self, pipeline, name, body):
        query, headers = {"pipeline": pipeline, "name": name}, {"X-CSRF-Token": self.csrf}
        return self.send("PUT", "/uploads", params=query, data=body, headers=headers)

    def try_sign_in(self, key_id=ACCESS_KEY_ID, secret=SECRET_ACCESS_KEY, path="/sign-in"):
        self.get("/sign-in")
        return self.post(path, key_id=key_id, secret=secret)

    @property
    def is_signed_in(self):
        return "/sign-in" not in self.get("/jobs").url


def signed_in(service, key=None):
    visitor = Visitor(service)
    visitor.try_sign_in(*((key.id, key.secret) if key else ()))
    assert visitor.is_signed_in
    return visitor


def new_key(service, actions=(), pipelines=(), scope=None):
    settings = load_settings(service.environ)
    database = open_database(settings)
    try:
        return create_key(Context(settings, database), "", actions, pipelines, scope=scope)
    finally:
        database.close()


def links(reply, part):
    """The addresses in a page that hold `part`."""
    found = map(html.unescape, re.findall(r'(?:href|src)="([^"]*)"', reply.text))
    return list(dict.fromkeys(each for each in found if part in each))


def text_of(reply):
    """What a page says, without its markup."""
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", reply.text)).split())


def signed_links(reply):
    return re.findall(r'<input readonly value="([^"]*)"', reply.text)


def listed_jobs(reply):
    return re.findall(r'<tr id="job-([^"]+)"', reply.text)


def job_id(reply):
    """Of the job whose page this is."""
    assert reply.status_code == 200, reply.text
    return reply.url.rpartition("/jobs/")[2]


def fields(key="absent.mp4", *outputs, **more):
    """Of a job that writes under a prefix of its own."""
    outputs = list(outputs) or [{"Key": "out.mp4", "PresetId": SMALL_MP4}]
    return {"Input": {"Key": key}, "Outputs": outputs, "OutputKeyPrefix": f"{uuid4().hex}/"} | more
