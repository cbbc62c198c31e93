"""Ceph's S3 gateway with its STS, over one monitor and one disk held in memory."""

import configparser
from uuid import uuid4

from tests.support.daemons import free_port
from tests.support.needs import need_program

ACCOUNT = "000000000000"  # a tenant, so that roles have ARNs like AWS's
USER = KEY = SECRET = "testing"


def start_ceph(daemons):
    """Returns the gateway's URL."""
    for program in ("radosgw", "ceph-mon", "ceph-osd"):
        need_program(program)
    port, monitor_port = free_port(), free_port()
    folder = daemons.folder
    configuration = configparser.ConfigParser(interpolation=None)
    configuration["global"] = {
        "fsid": uuid4(),
        "mon_host": f"[v2:127.0.0.1:{monitor_port}]",
        "public_addr": "127.0.0.1",
        "cluster_addr": "127.0.0.1",
        **{f"auth_{side}_required": "none" for side in ("cluster", "service", "client")},
        "ms_mon_client_mode": "crc",
        **{f"{daemon}_data": folder / daemon for daemon in ("mon", "osd", "rgw")},
        "run_dir": folder,
        "crash_dir": folder,
        "log_file": folder / "output.log",
        "mon_cluster_log_to_file": False,
        "mon_data_avail_crit": 0,  # or it refuses to start on a nearly full disk
        "paxos_propose_interval": 0.01,  # a second by default, paid for each pool at the start
        "osd_objectstore": "memstore",
        "memstore_device_bytes": 4 * 2**30,
        "osd_crush_chooseleaf_type": 0,
        "osd_pool_default_size": 1,
        "osd_pool_default_pg_num": 1,
        "rgw_frontends": f"beast endpoint=127.0.0.1:{port}",
        "rgw_thread_pool_size": 32,
        "rgw_override_bucket_index_max_shards": 1,
        "rgw_s3_auth_use_sts": True,
        "rgw_sts_key": "0123456789abcdef",
    }
    with (folder / "ceph.conf").open("w") as file:
        configuration.write(file)
    for daemon in ("mon", "osd", "rgw"):
        (folder / daemon).mkdir()
    own = ("--conf", folder / "ceph.conf")

    daemons.run(
        "ceph-mon", *own, "--id", "only", "--mkfs", "--public-addr", f"v2:127.0.0.1:{monitor_port}"
    )
    daemons.spawn("ceph-mon", *own, "--id", "only", "-f")
    daemons.wait_for(monitor_port)
    disk = str(uuid4())
    daemons.run("ceph", *own, "osd", "new", disk)
    daemons.run("ceph-osd", *own, "--id", "0", "--mkfs", "--osd-uuid", disk)
    daemons.spawn("ceph-osd", *own, "--id", "0", "-f")
    daemons.run(
        *("radosgw-admin", *own, "user", "create", "--tenant", ACCOUNT, "--uid", USER),
        *("--display-name", USER, "--access-key", KEY, "--secret", SECRET),
        *("--caps", "roles=*", "--max-buckets", "0"),
    )
    daemons.spawn("radosgw", *own, "-f")
    daemons.wait_for(port)
    return f"http://127.0.0.1:{port}"
