"""The result types of the device-copies analysis."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class ReferencePath:
    """A shortest path of `depth` references from device code to a host function. The last is `op` at `line`.

    `root` is a device procedure or, if `from_kernel` is set, the function that contains a `cuf.kernel`. `path` has at
    most the last 8 functions, ending with the host function. The path of its first function has the preceding ones.
    """

    root: str
    from_kernel: bool
    depth: int
    path: list[str]
    op: str
    file: str | None
    line: int


@dataclass(frozen=True)
class DeviceCopy:
    """The device copy of `function`. `status` is "created", "reused" or "name-taken".

    `reach` may be None, because a `host_device` procedure is always copied. `allocation_policy` is the attribute of a
    created copy, or None if the module's compiler would reject it.
    """

    function: str
    copy: str
    status: str
    file: str | None
    line: int | None
    reach: ReferencePath | None
    allocation_policy: str | None
    occurrence_index: int = field(repr=False)  # The number of preceding func.func ops with this name, at any depth.


@dataclass(frozen=True)
class RedirectedReferences:
    """The `count` ops named `op` in `function`, which may be a created copy, that change from `symbol` to its copy."""

    function: str
    op: str
    symbol: str
    count: int


@dataclass(frozen=True)
class ReferenceSite:
    """A reference to a copied procedure, and whether it is redirected in its function and in that function's copy."""

    op: str
    symbol: str
    copy: str
    is_redirected_in_original: bool
    is_redirected_in_copy: bool


@dataclass(frozen=True)
class DeviceCopies:
    """The effect of the pass on one module.

    If `error` is "name-taken", the pass fails, and the fields that describe its output are None. `functions_after`,
    `copies` and `sites` are in source order, and the other lists of names are sorted. `reached` has the path to each
    function in `called_from_device`.
    """

    module: int
    device_procedures: list[str]
    called_from_device: list[str]
    needs_copy: list[str]
    error: str | None
    message: str | None
    taken: list[str]
    created: list[str] | None
    reused: list[str] | None
    redirected: list[RedirectedReferences] | None
    functions_after: list[str] | None
    copies: list[DeviceCopy]
    reached: dict[str, ReferencePath]
    note: str | None
    sites: list[ReferenceSite] = field(repr=False)
