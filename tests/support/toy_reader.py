"""A minimal reader for an invented IR. A log has `== after PASS` headers, each followed by op names and `end`."""

import re

from explorer.loader.logs.splitter import DumpHeader, LogFormat, parse_complete_dumps, split_log
from explorer.loader.readers.registry import Confidence
from explorer.loader.records import ROOT, ModuleSnapshot, NodeTemplate, ParsedInput, UnitDescriptor, UnitSubgraph

LOG_FORMAT = LogFormat(re.compile(r"== (before|after) (.*)"), lambda match, section_end: DumpHeader(*match.groups()))


def detect_file(file, *, is_scan=False):
    return Confidence.HIGH if file.uncompressed_name.endswith((".toy", ".toy.json")) else Confidence.NONE


def detect_directory(files):
    return Confidence.HIGH if all(file.name.endswith(".toydump") for file in files) else Confidence.NONE


def read_file(file, context):
    return read_directory([file], context)


def read_directory(files, context):
    sections = [section for file in files for section in split_log(file, LOG_FORMAT)]
    return ParsedInput(parse_complete_dumps(sections, parse_dump, context.warn), len(sections), True, files)


def strip_locations(line):
    return line


def parse_dump(section):
    """Return the snapshot in `section`, or None if it lacks the final `end`."""
    words = section.body.split()
    if words[-1:] != ["end"]:
        return None

    def build_subgraph(on_stable):
        subgraph = UnitSubgraph()
        root = subgraph.add_node(NodeTemplate(("Function",), {"name": "main"}), ROOT, {"line": section.line})
        for line, op_name in enumerate(words[:-1], section.line + 1):
            subgraph.add_node(NodeTemplate(("Op",), {"name": op_name}), root, {"line": line})
        return subgraph

    unit = UnitDescriptor("toy.func", "main", section.body.encode(), build_subgraph)
    header = section.header
    properties = {"file": section.file.name, "line": section.line, "pass": header.pass_name, "when": header.when}
    return ModuleSnapshot([unit], properties)
