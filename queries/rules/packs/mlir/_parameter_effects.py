"""What each function does to the buffers that it receives, including through its own callees."""

from collections import defaultdict
from collections.abc import Iterable
from enum import Flag, auto
from typing import NamedTuple

from explorer.queries.dependence.call_graph import CallGraph

_Parameter = tuple[int, int]  # The id of a function, and the index of one of its parameters.


class Effect(Flag):
    NONE = 0
    MAY_USE = auto()
    USES = auto()
    MAY_FREE = auto()
    MUST_FREE = auto()


class ParameterAccess(NamedTuple):
    """`call` is the order of the call that receives the buffer, and the number of that operand."""

    body: int
    parameter: int
    mode: str
    is_definite: bool
    is_possible: bool
    call: tuple[int, int] | None


class ParameterEffects:
    def __init__(self, call_graph: CallGraph, accesses: Iterable[ParameterAccess]) -> None:
        self._call_graph = call_graph
        self._effects: defaultdict[_Parameter, Effect] = defaultdict(lambda: Effect.NONE)
        callers: defaultdict[_Parameter, list[ParameterAccess]] = defaultdict(list)
        for access in accesses:
            effect = Effect.MAY_USE if access.is_possible else Effect.USES
            if access.mode == "free":
                effect = Effect.MAY_FREE | (Effect.MUST_FREE if access.is_definite else Effect.NONE)
            elif access.call and (parameter := self._bind_operand(access.body, *access.call)):
                callers[parameter].append(access)
                continue
            self._effects[access.body, access.parameter] |= effect
        worklist = list(self._effects)
        for parameter in worklist:  # A parameter is appended again each time it gains an effect.
            for access in callers[parameter]:
                effect = self._effects[parameter] & ~(Effect.NONE if access.is_definite else Effect.MUST_FREE)
                if effect not in self._effects[caller := (access.body, access.parameter)]:
                    self._effects[caller] |= effect
                    worklist.append(caller)

    def get_effect(self, body: int, call: int, operand: int) -> Effect:
        """Return the effect of a call on one operand. A callee without a body is taken to use it and not to free it."""
        parameter = self._bind_operand(body, call, operand)
        return self._effects[parameter] if parameter else Effect.USES

    def _bind_operand(self, body: int, call: int, operand: int) -> _Parameter | None:
        site = self._call_graph.sites[body].get(call)
        if site is None or site.arguments is None or operand not in site.arguments:
            return None
        return site.callees[0], site.arguments.index(operand)
