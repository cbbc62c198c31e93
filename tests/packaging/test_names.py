from urllib.parse import unquote, urljoin, urlsplit

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reelastic.packaging.names import first_keys, manifest_keys, relative_uri
from reelastic.spec.job import ManifestSpec
from reelastic.spec.locations import Destination
from reelastic.spec.names import fill, literal
from reelastic.spec.plan import OutputPlan
from tests.packaging.renditions import layout


@pytest.mark.parametrize(
    ("delivery", "video", "keys"),
    [
        ("file", "v", ["p/a.ts"]),
        ("hls3", "v", ["p/a.ts00000.ts", "p/a.ts.m3u8"]),
        ("hls4", "v", ["p/a.ts.ts", "p/a.ts_v4.m3u8", "p/a.ts_iframe.m3u8"]),
        ("hls4", None, ["p/a.ts.ts", "p/a.ts_v4.m3u8"]),
        ("hls-fmp4", "v", ["p/a.ts.mp4", "p/a.ts_v4.m3u8", "p/a.ts_iframe.m3u8"]),
        ("dash", "v", ["p/a.ts"]),
        ("smooth", "v", ["p/a.ts"]),
    ],
)
def test_no_extension_is_ever_stripped(delivery, video, keys):
    output = OutputPlan(
        index=0, names=layout("p/a.ts", delivery, bool(video))[2], container="ts", cuts=()
    )
    assert first_keys(output) == keys


@pytest.mark.parametrize(
    ("kind", "keys"),
    [
        ("hls", ["px.m3u8.m3u8"]),
        ("dash", ["px.m3u8.mpd"]),
        ("smooth", ["px.m3u8.ism", "px.m3u8.ismc"]),
    ],
)
def test_playlist_keys(kind, keys):
    manifest = ManifestSpec(format=kind, destination=Destination("b"), name="px.m3u8", outputs=())
    assert manifest_keys(manifest) == keys


@settings(derandomize=True, deadline=None)
@given(st.text("a{}:0!."), st.text("a{}:0!."))
def test_users_text_in_a_name_stays_text(before, after):
    template = fill(literal(before) + "{width:04}{number:02}" + literal(after), width=64)
    assert template.format(number=7) == f"{before}006407{after}"


PARTS = st.sampled_from(["a", "b"]) | st.text('ab #?%+&:"\n\\é{$', min_size=1, max_size=4)
KEYS = st.lists(PARTS, min_size=1, max_size=4).map("/".join)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(key=KEYS, folders=st.lists(st.sampled_from(["a/", "b/"]), max_size=3).map("".join))
def test_a_uri_leads_to_its_key_and_nowhere_else(key, folders):
    manifest = f"{folders}index.m3u8"
    url = urlsplit(urljoin(f"https://cdn.test/{manifest}", relative_uri(key, manifest)))
    assert (url.netloc, unquote(url.path), url.query, url.fragment) == (
        "cdn.test",
        f"/{key}",
        "",
        "",
    )


def test_a_key_with_leading_slashes_names_no_other_host():
    assert relative_uri("out///elsewhere.test/a", "out/index.m3u8") == ".///elsewhere.test/a"
