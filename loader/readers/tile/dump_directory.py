"""The layout of a PyPTO output directory: the pass that each file belongs to, and the order of the passes."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from explorer.core.files import InputFile

_PASS_DUMP_NAME = re.compile(r"(Before|After)_(\d{1,6})_([A-Za-z0-9]+)_(.+?)(?:_ROOT|_LEAF_program_id_\w+)?\.json")
_STAGE_DUMP_NAME = re.compile(r"(Begin|End)_((?:Tensor|Tile|Block)Graph)(?:_\d+)?\.json")
_STAGES = ("TensorGraph", "TileGraph", "BlockGraph")
_DIRECTORY_PATH = re.compile(
    r"(?:computation_graph/)?(?:Strategy_(?P<strategy_index>\d{1,6})_(?P<strategy>[^/]+)/)?(?P<parent>[^/]+/)?"
)
_PASS_DIRECTORY_NAME = re.compile(r"Pass_\d+_")
_PROGRAM_JSON_PATH = re.compile(r"(?:computation_graph/)?program\.json")
# Each of these passes is pass 00 of a separate pipeline. program.json is written before DynAttrToStatic runs.
_PHASES_BY_PASS = {"LoopUnroll": 0, "DynAttrToStatic": 3}
_MAIN_PHASE, _PROGRAM_JSON_PHASE = 1, 2


@dataclass(frozen=True)
class DumpFile:
    """A dump file and the fields of its name.

    `function_name` is the function being compiled. For a stage dump, such as `Begin_TileGraph.json`, `pass_name` and
    `pass_index` identify the stage.
    """

    file: InputFile
    pass_name: str
    when: str
    pass_index: int
    function_name: str
    is_stage_dump: bool = False


@dataclass(frozen=True)
class DumpGroup:
    """The files dumped before or after one pass, or program.json, for which `pass_name` is None.

    If `follows_gap` is set, a change since the previous group may come from a pass that was not dumped.
    """

    files: list[InputFile]
    pass_name: str | None = None
    when: str | None = None
    follows_gap: bool = False


def parse_dump_name(file: InputFile) -> DumpFile | None:
    """Parse the name of `file`. Return None if it is not the name of a pass dump or a stage dump."""
    directory, _, name = file.uncompressed_name.rpartition("/")
    if match := _PASS_DUMP_NAME.fullmatch(name):
        return DumpFile(file, match[3], match[1].lower(), int(match[2]), match[4])
    if match := _STAGE_DUMP_NAME.fullmatch(name):
        when = "before" if match[1] == "Begin" else "after"
        return DumpFile(file, match[2], when, _STAGES.index(match[2]), directory, is_stage_dump=True)
    return None


def group_dumps(files: Sequence[InputFile]) -> list[DumpGroup]:
    """Group the dumps of one compilation, in execution order. Return [] if `files` are not one compilation's output.

    Stage dumps duplicate the pass dumps, so they are used only if there are no pass dumps.
    """
    indexed_dumps = _find_compilation_dumps(files)
    if not indexed_dumps:
        return []
    dumps_by_sort_key: defaultdict[tuple[int, int, int, str, bool], list[DumpFile]] = defaultdict(list)
    for strategy_index, dump in indexed_dumps:
        phase = _PHASES_BY_PASS.get(dump.pass_name, _MAIN_PHASE)
        dumps_by_sort_key[phase, strategy_index, dump.pass_index, dump.pass_name, dump.when == "after"].append(dump)
    phased_groups: list[tuple[int, DumpGroup]] = []
    latest_dumps: dict[str, DumpFile] = {}
    for (phase, *_), dumps in sorted(dumps_by_sort_key.items()):
        follows_gap = any(not _is_consecutive(latest_dumps.get(dump.function_name), dump) for dump in dumps)
        latest_dumps |= {dump.function_name: dump for dump in dumps}
        group = DumpGroup([dump.file for dump in dumps], dumps[0].pass_name, dumps[0].when, follows_gap)
        phased_groups.append((phase, group))
    program_files = [file for file in files if _PROGRAM_JSON_PATH.fullmatch(file.uncompressed_name)]
    phased_groups += [(_PROGRAM_JSON_PHASE, DumpGroup([file], follows_gap=True)) for file in program_files[:1]]
    return [group for _, group in sorted(phased_groups, key=lambda pair: pair[0])]


def _find_compilation_dumps(files: Sequence[InputFile]) -> list[tuple[int, DumpFile]]:
    """Return each dump with its strategy index, or [] if any path does not match one compilation's layout."""
    all_dumps = [dump for file in files if (dump := parse_dump_name(file))]
    dumps = [dump for dump in all_dumps if not dump.is_stage_dump] or all_dumps
    located_dumps = []
    for dump in dumps:
        directory = _DIRECTORY_PATH.fullmatch(dump.file.name, 0, dump.file.name.rfind("/") + 1)
        if not directory:
            return []
        if directory["parent"] and not dump.is_stage_dump and not _PASS_DIRECTORY_NAME.match(directory["parent"]):
            return []
        located_dumps.append((directory, dump))
    # Top-level dumps of one pass are a pass directory. Those of several passes were collected by the user.
    if len({dump.pass_name for directory, dump in located_dumps if not directory[0] and not dump.is_stage_dump}) > 1:
        return []
    strategy_indices = {
        directory["strategy"]: int(directory["strategy_index"] or 0) for directory, _ in reversed(located_dumps)
    }
    return [(strategy_indices[directory["strategy"]], dump) for directory, dump in located_dumps]


def _is_consecutive(previous: DumpFile | None, dump: DumpFile) -> bool:
    """Return whether at most one pass ran between `previous` and `dump`, which are dumps of the same function."""
    if previous is None:
        return dump.when == "before"
    if previous.pass_name == dump.pass_name:
        return True
    return previous.pass_index + 1 == dump.pass_index and (previous.when == "after" or dump.when == "before")
