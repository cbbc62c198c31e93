"""The installation's metrics, in Prometheus's text format. All come from the database."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from reelastic.db import jobs, metrics, queues
from reelastic.db.keys import AccessKey
from reelastic.service.context import Context
from reelastic.service.rights import READ_METRICS, require

_PIPELINE = ["pipeline"]
_COUNTERS = {
    "jobs_started": (_PIPELINE, "Jobs that left the queue and started"),
    "jobs_completed": (_PIPELINE, "Jobs that ended Complete"),
    "jobs_errored": (_PIPELINE, "Jobs that ended in Error"),
    "jobs_canceled": (_PIPELINE, "Jobs that were cancelled"),
    "job_errors": ([*_PIPELINE, "code"], "Jobs in which this error code occurred"),
    "standby_seconds": (_PIPELINE, "Time that started jobs spent in the queue"),
    "outputs": ([*_PIPELINE, "kind"], "Outputs made: hd, sd or audio"),
    "output_seconds": ([*_PIPELINE, "kind"], "Length of the outputs made"),
    "transcoded_seconds": (_PIPELINE, "Length of each job's longest output"),
    "transcoding_seconds": (_PIPELINE, "Time from start to finish of those jobs"),
    "requests": (["operation"], "API requests"),
    "errors": (["operation", "code"], "API requests that failed, apart from throttles"),
    "throttles": (["operation"], "API requests that were throttled"),
}


class _Snapshot(NamedTuple):
    families: list[Metric]

    def collect(self) -> Iterable[Metric]:
        return self.families


def read_metrics(context: Context, key: AccessKey) -> bytes:
    require(key, READ_METRICS)
    with context.database.reading() as connection:
        totals = metrics.totals(connection)
        every = queues.all_queues(connection)
        running = jobs.running_counts(connection)
        whole = metrics.read_gauges(connection)
    ids = [each.id for each in every]
    depths = {each.id: each.queued for each in every}
    paused = {each.id: int(each.paused) for each in every}
    families = [
        *_counter_families(totals, ids),
        _by_pipeline("queued_jobs", "Jobs that wait to start", depths),
        _by_pipeline("running_jobs", "Jobs in progress", {each: running[each] for each in ids}),
        _by_pipeline("pipeline_paused", "1 if the pipeline is paused", paused),
        _gauge("workers", "Live worker processes", whole.workers),
        _gauge("notifications_pending", "Notifications still being tried", whole.pending),
        _gauge("notifications_undelivered", "Notifications given up on", whole.undelivered),
    ]
    return generate_latest(_Snapshot(families))


def _counter_families(totals: dict[metrics.Series, float], ids: list[str]) -> Iterator[Metric]:
    for name, (labels, about) in _COUNTERS.items():
        # Prometheus sees a first failure as an increase only if it saw a zero before.
        values: dict[tuple[str, ...], float] = {(each,): 0 for each in ids if labels == _PIPELINE}
        values |= {series[1]: value for series, value in totals.items() if series[0] == name}
        family = CounterMetricFamily(f"reelastic_{name}", about, labels=labels)
        for label_values, value in values.items():
            family.add_metric(label_values, value)
        yield family


def _by_pipeline(name: str, about: str, values: dict[str, int]) -> Metric:
    family = GaugeMetricFamily(f"reelastic_{name}", about, labels=_PIPELINE)
    for pipeline_id, value in values.items():
        family.add_metric([pipeline_id], value)
    return family


def _gauge(name: str, about: str, value: int) -> Metric:
    return GaugeMetricFamily(f"reelastic_{name}", about, value)
