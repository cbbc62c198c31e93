"""What the pages ask of an API: its rights, numbers and words, and its requests."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Literal, NamedTuple, Protocol

from reelastic.db import queues
from reelastic.db.keys import AccessKey
from reelastic.db.queues import Queue
from reelastic.refusals import invalid
from reelastic.service.context import Context
from reelastic.spec.failures import Failure
from reelastic.spec.result import JobRecord

Right = Literal[
    "list_jobs", "list_queue_jobs", "read_job", "create_job", "stop_job",
    "list_queues", "create_queue", "pause_queue", "rename_queue", "delete_queue",
]  # fmt: skip

SEGMENT_SECONDS = 6


class Buckets(NamedTuple):
    input: str
    output: str
    role: str  # as which they are reached


class QueueView(NamedTuple):
    api: "Api"
    id: str
    name: str
    paused: bool = False
    queued: int = 0
    buckets: Buckets | None = None  # None where each job names its own


class Order(NamedTuple):
    """What the form for a job asks for."""

    queue_id: str
    buckets: Buckets
    input_key: str  # when a job is run again, empty for the same file
    stem: str  # of the outputs' names
    prefix: str
    recipe: str
    presets: Sequence[str]
    playlist: str
    template: str
    replaced: int  # which input of a job that is run again
    token: str  # the same if the form is sent twice


class Earlier(NamedTuple):
    """What the form offers to run a job again."""

    prefix: str  # the job's own
    offered_prefix: str
    buckets: Buckets | None = None


class Entry(NamedTuple):
    """A preset or a template."""

    id: str
    name: str
    system: bool
    description: str
    summary: str  # of what it makes
    settings: Mapping[str, Any]  # as its API names them


class Catalog(NamedTuple):
    section: Literal["presets", "templates"]
    lists: str  # these two are actions
    reads: str
    entries: Callable[[Context, AccessKey], list[Entry]]
    entry: Callable[[Context, AccessKey, str], Entry]
    units: Mapping[str, str]  # by the name of a setting
    form_field: str | None = None  # by which the form for a job takes one


class ErrorEntry(Protocol):
    @property
    def title(self) -> str: ...
    @property
    def cause(self) -> str: ...
    @property
    def remedy(self) -> str: ...


class Api(ABC):
    """A method that is given a key checks its rights."""

    name: ClassVar[str]
    title: ClassVar[str]
    noun: ClassVar[str]  # its word for a queue
    actions: ClassVar[Mapping[Right, str]]
    catalogs: ClassVar[Sequence[Catalog]]
    errors: ClassVar[Mapping[int, ErrorEntry]]
    longest_name: ClassVar[int]  # of a queue
    default_queue: ClassVar[str | None] = None  # the ID of one that is always there

    @property
    def section(self) -> str:
        return f"{self.noun}s"

    def queues(self, context: Context) -> list[QueueView]:
        with context.database.reading() as connection:
            rows = queues.all_queues(connection)
        found = {row.id: self.queue(row) for row in rows if row.frontend == self.name}
        if default := self.default_queue:  # it is stored only once it is needed
            found = {default: QueueView(self, default, self.handle(default))} | found
        return list(found.values())

    def handle(self, queue_id: str) -> str:
        """What people and addresses know a queue by."""
        return queue_id

    @abstractmethod
    def queue(self, row: Queue) -> QueueView: ...

    @abstractmethod
    def create_queue(
        self, context: Context, key: AccessKey, name: str, buckets: Buckets | None
    ) -> str:
        """Gives its ID, which is that of the same queue if it is there already."""

    @abstractmethod
    def pause_queue(self, context: Context, key: AccessKey, handle: str, paused: bool) -> None: ...

    @abstractmethod
    def delete_queue(self, context: Context, key: AccessKey, handle: str) -> None: ...

    def rename_queue(self, context: Context, key: AccessKey, handle: str, name: str) -> None:
        raise invalid(f"A {self.noun} cannot be renamed.")

    @abstractmethod
    def error_number(self, failure: Failure) -> int: ...

    @abstractmethod
    def inputs(self, job: JobRecord) -> list[str]:
        """Their keys or addresses, with no secrets. It needs no spec, so lists can ask."""

    @abstractmethod
    def facts(self, job: JobRecord) -> dict[str, str]:
        """What a job's page shows of the request, beyond the spec."""

    @abstractmethod
    def metadata(self, job: JobRecord) -> Mapping[str, str]: ...

    @abstractmethod
    def start(self, context: Context, key: AccessKey, order: Order) -> str:
        """Gives the new job's ID."""

    @abstractmethod
    def earlier(self, job: JobRecord) -> Earlier: ...

    @abstractmethod
    def repeat(self, context: Context, key: AccessKey, job: JobRecord, order: Order) -> str:
        """Like `start`, with the job's own settings."""
