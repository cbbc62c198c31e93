"""Reads settings so that nothing in them is passed over in silence.

Each member of the model is honoured, a hint, or refused; `Rules` say which. An honoured member
that the translation does not read in the end is refused too.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeVar

from reelastic.frontends.mediaconvert import model
from reelastic.settings import Settings

T = TypeVar("T")

# Of a feature that we lack, these ask for nothing.
NEUTRAL: tuple[object, ...] = ("DISABLED", "NONE", "OFF", "EXCLUDE", "", {}, [])


class BadSetting(Exception):
    def __init__(self, pointer: str, reason: str) -> None:
        super().__init__(f"{pointer}: {reason}" if pointer else reason)


class Rule(NamedTuple):
    kind: Literal["honoured", "hint", "refused"]
    values: tuple[object, ...] = ()  # all that are honoured; or those accepted of a refused member
    note: str = ""  # why the rest is refused, or what becomes of a hint


Rules = Mapping[str, Mapping[str, Rule]]  # by shape and member; what is not listed is refused

HONOURED = Rule("honoured")
HINT = Rule("hint")
REFUSED = Rule("refused", NEUTRAL)


def only(*values: object, note: str = "") -> Rule:
    """Honoured with these values, and refused with any other."""
    return Rule("honoured", values, note)


def neutral(*values: object, note: str = "") -> Rule:
    """Refused, but for these values, which ask for what is done anyway."""
    return Rule("refused", values, note)


def each(rule: Rule, names: str) -> dict[str, Rule]:
    return dict.fromkeys(names.split(), rule)


class Node:
    """A structure in the settings, with its JSON pointer. It has passed the model's checks."""

    __slots__ = ("__weakref__", "_children", "_read", "pointer", "shape", "value")

    def __init__(self, value: Mapping[str, Any], shape: str, pointer: str = "") -> None:
        self.value, self.shape, self.pointer = value, shape, pointer
        self._read: set[str] = set()
        self._children: dict[str, Any] = {}

    def __bool__(self) -> bool:
        return bool(self.value)

    def get(self, name: str, default: Any = None) -> Any:
        """A scalar, or a list or map of them."""
        if name not in self.value:  # most are absent, and CreateJob's rate hangs on this
            return default
        self._read.add(name)
        return self.value[name]

    def need(self, name: str) -> Any:
        if name not in self.value:
            raise self.error(f"{name} is a required property")
        self._read.add(name)
        return self.value[name]

    def choose(self, name: str, options: Mapping[Any, T], default: object = None) -> T:
        """What an enumeration's value stands for. Without a default it is required."""
        value = self.need(name) if default is None else self.get(name, default)
        if value not in options:
            raise self.error(f"{value} cannot be used here; use {', '.join(options)}", name)
        return options[value]

    def unused(self, *names: str) -> None:
        """For members that MediaConvert itself passes over, given the other settings."""
        self._read.update(names)

    def child(self, name: str) -> "Node":
        """Empty, and so false, where the member is absent."""
        node: Node | None = self._children.get(name)
        if node is None:
            value, shape = self.value.get(name, {}), model.members(self.shape)[name]
            node = self._children[name] = Node(value, shape, f"{self.pointer}/{name}")
        return node

    def items(self, name: str) -> list["Node"]:
        """The structures in a list, or in a map."""
        if name not in self.value:
            return []
        nodes: list[Node] | None = self._children.get(name)
        if nodes is None:
            shape = model.item_shape(model.members(self.shape)[name])
            nodes = self._children[name] = [
                Node(value, shape, f"{self.pointer}/{name}/{key}")
                for key, value in _keyed(self.value[name])
            ]
        return nodes

    def entries(self, name: str) -> dict[str, "Node"]:
        """The structures in a map, by their keys."""
        if name not in self.value:
            return {}
        return dict(zip(self.value[name], self.items(name), strict=True))

    def error(self, reason: str, name: str = "") -> BadSetting:
        return BadSetting(f"{self.pointer}/{name}" if name else self.pointer, reason)

    def require_read(self, rules: Rules) -> None:
        own = rules.get(self.shape, {})
        for name, value in self.value.items():
            if (found := self._children.get(name)) is not None:
                for node in found if type(found) is list else [found]:
                    node.require_read(rules)
            elif name in self._read or own.get(name, REFUSED).kind != "honoured":
                continue
            elif value not in ({}, []):
                raise self.error("Has no effect with the other settings; remove it", name)


def check_support(value: Any, shape: str, rules: Rules, pointer: str = "") -> None:
    """Refuses the first member that the rules do. The settings may be partial, as a preset's."""
    if model.kind_of(shape) != "structure":
        if model.kind_of(item_shape := model.item_shape(shape)) == "structure":
            for key, item in _keyed(value):
                check_support(item, item_shape, rules, f"{pointer}/{key}")
        return
    own = rules.get(shape, {})
    for name, member in value.items():
        kind, values, _ = rule = own.get(name, REFUSED)
        if (values or kind == "refused") and member not in values:
            if rule is REFUSED and _asks_nothing(member):
                continue
            raise BadSetting(f"{pointer}/{name}", _refusal(name, member, rule))
        if type(member) in (dict, list) and member and kind == "honoured":
            check_support(member, model.members(shape)[name], rules, f"{pointer}/{name}")


def _asks_nothing(value: object) -> bool:
    return value in NEUTRAL or (type(value) is dict and all(map(_asks_nothing, value.values())))


def _refusal(name: str, value: object, rule: Rule) -> str:
    asked = name if isinstance(value, dict | list) else f"{name} {value}"
    instead = "" if rule.values in ((), NEUTRAL) else f"; use {', '.join(map(str, rule.values))}"
    return f"Reelastic does not support {asked}{instead}. {rule.note}".rstrip()


def _keyed(values: Any) -> Iterable[tuple[object, Any]]:
    """With each key as a pointer has it."""
    if type(values) is list:
        return enumerate(values)
    return [(_escaped(key), value) for key, value in values.items()]


def _escaped(key: str) -> str:
    return key.replace("~", "~0").replace("/", "~1")


@dataclass(frozen=True)
class Job:
    """What every part of the translation may need to know."""

    root: Node  # the job's settings, with templates and presets merged in
    submitted_at: int  # epoch milliseconds; unlike its start, the same if it runs again
    settings: Settings
    named_after: str | None = None  # the address that outputs are named after, if not the first
