"""Read links against nginx: `python -m benchmarks.links`. It needs nginx and wrk."""

import os
import re
import statistics
import subprocess
import tempfile
import time
import urllib.request
from contextlib import closing
from pathlib import Path

import reelastic
from tests.support.daemons import free_port
from tests.support.service import ACCESS_KEY_ID, SECRET_ACCESS_KEY, Service

SIZES = {"32 KiB": 2**15, "128 KiB": 2**17, "256 KiB": 2**18, "1 MiB": 2**20, "128 MiB": 2**27}
SECONDS = 2
NGINX = """daemon off; worker_processes auto; pid nginx.pid; events {}
http { client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t;
scgi_temp_path t; access_log off; sendfile on; tcp_nopush on; keepalive_requests 1000000;
server { listen 127.0.0.1:%d; root %s; } }"""


def load(base: str, size: int) -> subprocess.Popen[str]:
    connections = 4 if size > 2**24 else 32
    command = ["wrk", "-t1", f"-c{connections}", f"-d{SECONDS}s", f"{base}{size}.ts"]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def rate(wrk: subprocess.Popen[str]) -> float:
    report = wrk.communicate()[0]
    assert "Non-2xx" not in report and "Socket errors" not in report, report
    return float(re.findall(r"Requests/sec:\s+(\S+)", report)[0])


def api_millis(service: Service, pipeline_id: str) -> float:
    times, end = [], time.monotonic() + SECONDS * 0.75
    while (start := time.monotonic()) < end:
        service.client.read_pipeline(Id=pipeline_id)
        times.append(time.monotonic() - start)
    return statistics.median(times) * 1000


def compare(service: Service, nginx: str) -> None:
    link = reelastic.read_link(
        "out",
        "show/",
        endpoint_url=service.url,
        aws_access_key_id=ACCESS_KEY_ID,
        aws_secret_access_key=SECRET_ACCESS_KEY,
    )
    urllib.request.urlopen(f"{link}{2**15}.ts").close()  # starts the process that reads
    for name, size in SIZES.items():
        theirs, ours = rate(load(nginx, size)), rate(load(link, size))
        print(f"| {name} | {theirs:,.0f} | {ours:,.0f} | {ours / theirs:.0%} |", flush=True)
    pipeline_id = service.pipeline()
    print(f"ReadPipeline, idle: {api_millis(service, pipeline_id):.1f} ms")
    for name, base in (("nginx", nginx), ("a link", link)):
        wrk = load(base, 2**18)
        print(f"Under load on {name}: {api_millis(service, pipeline_id):.1f} ms")
        rate(wrk)


def main() -> None:
    with tempfile.TemporaryDirectory() as name, closing(Service(name, workers=0)) as service:
        folder, files, port = Path(name), service.bucket("out/show"), free_port()
        service.start()
        for each in (folder, service.data):
            each.chmod(0o755)  # for nginx's workers
        for size in SIZES.values():
            (files / f"{size}.ts").write_bytes(os.urandom(size))
        (folder / "nginx.conf").write_text(NGINX % (port, files))
        with subprocess.Popen(["nginx", "-e", "stderr", "-p", name, "-c", "nginx.conf"]) as nginx:
            try:
                compare(service, f"http://127.0.0.1:{port}/")
            finally:
                nginx.terminate()


if __name__ == "__main__":
    main()
