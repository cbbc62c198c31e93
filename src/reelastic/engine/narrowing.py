"""Takes lost outputs out of a plan, so that nothing is encoded for them alone."""

from collections.abc import Mapping, Sequence, Set

from msgspec.structs import replace

from reelastic.spec.failures import Failure
from reelastic.spec.plan import OutputPlan, Plan, Task
from reelastic.spec.tasks import TaskResult


def encodes_of(output: OutputPlan) -> list[str]:
    video = [output.video] if output.video else []
    return [*video, *output.audio, *(files.encode for files in output.stills)]


def encodes_in(task: Task) -> list[str]:
    return [*task.audio, *(span.encode for span in task.video + task.stills)]


def only(task: Task, names: Set[str]) -> Task:
    return replace(
        task,
        video=tuple(span for span in task.video if span.encode in names),
        stills=tuple(span for span in task.stills if span.encode in names),
        audio=tuple(name for name in task.audio if name in names),
    )


def first_failure(output: OutputPlan, results: Sequence[TaskResult]) -> Failure | None:
    names = encodes_of(output)
    return next((r.failures[name] for r in results for name in names if name in r.failures), None)


def narrowed(plan: Plan, failures: Mapping[int, Failure]) -> Plan | None:
    """None when no output is left."""
    outputs = tuple(output for output in plan.outputs if output.index not in failures)
    if not outputs:
        return None
    if len(outputs) == len(plan.outputs):
        return plan
    used = {name for output in outputs for name in encodes_of(output)}
    tasks = [task for task in (only(each, used) for each in plan.tasks) if encodes_in(task)]
    total = sum(task.weight for task in tasks)
    return replace(
        plan,
        video={name: encode for name, encode in plan.video.items() if name in used},
        audio={name: encode for name, encode in plan.audio.items() if name in used},
        stills={name: encode for name, encode in plan.stills.items() if name in used},
        tasks=tuple(replace(task, weight=task.weight / total) for task in tasks),
        outputs=outputs,
        failures=plan.failures | dict(failures),
    )
