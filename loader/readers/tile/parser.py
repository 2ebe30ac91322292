"""Parsing and validation of one dump file."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress

import msgspec

from explorer.core.errors import InputError
from explorer.core.files import InputFile
from explorer.core.recursion import limit_recursion
from explorer.loader.readers.tile.format import DumpRecord, FunctionRecord

_DECODER = msgspec.json.Decoder(DumpRecord)
# The decoder recurses in C. Under the loader's raised recursion limit, deep nesting would overflow the native stack.
_MAX_DECODER_FRAMES = 1000
_REGENERATE_HINT = "Regenerate the dump, or revert any edits to it."
_OP_MAGIC = re.compile(r'"opmagic"\s*:\s*(\d+)\D')
_RECORD_PATH = re.compile(r"\$\.functions\[(\d+)\]\.(operations|tensors|rawtensors)\[(\d+)\]")
# For each array of a function: the name of its records in messages, and the key of their magic.
_RECORD_KINDS = {
    "operations": ("op", "opmagic"),
    "tensors": ("tensor", "magic"),
    "rawtensors": ("raw tensor", "rawmagic"),
}


def parse_functions(file: InputFile) -> list[FunctionRecord]:
    """Return the functions of a dump, or raise InputError.

    In each returned function, magics are unique and every referenced tensor and raw tensor is defined.
    """
    text = file.text
    file.release_text()
    try:
        with limit_recursion(_MAX_DECODER_FRAMES):
            functions = _DECODER.decode(text).functions
    except RecursionError:
        cause = "the JSON is nested too deeply to be a PyPTO dump."
        raise InputError(file.display_name, cause, _REGENERATE_HINT) from None
    except msgspec.ValidationError as error:
        raise _create_schema_error(file, text, str(error)) from None
    except msgspec.DecodeError as error:
        raise _create_syntax_error(file, text, str(error)) from None
    if not functions:
        raise InputError(file.display_name, "the dump has no functions.", _REGENERATE_HINT)
    if duplicate_names := _find_duplicates(function.func_magicname for function in functions):
        raise InputError(file.display_name, f"two functions are named {duplicate_names[0]}.", _REGENERATE_HINT)
    for function in functions:
        if problem := next(_find_integrity_errors(function), None):
            raise InputError(file.display_name, f"{problem}, in function {function.func_magicname}.", _REGENERATE_HINT)
    return functions


def _find_integrity_errors(function: FunctionRecord) -> Iterator[str]:
    """Yield a message for each duplicate magic and each dangling reference."""
    operations = function.operations
    for magic in _find_duplicates(op.opmagic for op in operations):
        first_opcode, second_opcode, *_ = (op.opcode for op in operations if op.opmagic == magic)
        yield f"op {magic} is defined twice, as {first_opcode} and as {second_opcode}"
    for magic in _find_duplicates(tensor.magic for tensor in function.tensors):
        yield f"{_describe_tensor(function, magic)} is defined twice"
    for magic in _find_duplicates(raw_tensor.rawmagic for raw_tensor in function.rawtensors):
        yield f"raw tensor {magic} is defined twice"
    tensor_magics = {tensor.magic for tensor in function.tensors}
    raw_magics = {raw_tensor.rawmagic for raw_tensor in function.rawtensors}
    for op in operations:
        for verb, operands in (("reads", op.ioperands), ("writes", op.ooperands)):
            if not tensor_magics.issuperset(operands):
                undefined_magic = min(set(operands) - tensor_magics)
                yield f"op {op.opmagic} ({op.opcode}) {verb} tensor {undefined_magic}, which is not defined"
    for role, casts in (("incast", function.incasts), ("outcast", function.outcasts)):
        yield from (f"the {role} {magic} is not a defined tensor" for magic, _ in casts if magic not in tensor_magics)
    for tensor in function.tensors:
        if tensor.rawtensor not in raw_magics:
            description = _describe_tensor(function, tensor.magic)
            yield f"{description} is a view of raw tensor {tensor.rawtensor}, which is not defined"


def _find_duplicates(items: Iterable[int | str]) -> list[int | str]:
    return [item for item, count in Counter(items).items() if count > 1]


def _describe_tensor(function: FunctionRecord, magic: int | str) -> str:
    """Return the subject of a message about a tensor, naming the first op that has it as an operand."""
    for op in function.operations:
        if magic in op.ooperands or magic in op.ioperands:
            return f"tensor {magic}, an operand of op {op.opmagic} ({op.opcode}),"
    return f"tensor {magic}"


def _create_schema_error(file: InputFile, text: str, cause: str) -> InputError:
    """Convert msgspec's validation message `cause` to an error that names the invalid record, if possible."""
    subject = "the file"
    if match := _RECORD_PATH.search(cause):
        function_index, array_key, record_index = int(match[1]), match[2], int(match[3])
        record_kind, magic_key = _RECORD_KINDS[array_key]
        # The file may have further errors that prevent the lookup.
        with (
            suppress(msgspec.DecodeError, LookupError, TypeError, RecursionError),
            limit_recursion(_MAX_DECODER_FRAMES),
        ):
            record = msgspec.json.decode(text)["functions"][function_index][array_key][record_index]
            subject = f"{record_kind} {record[magic_key]}"
    return InputError(
        file.display_name,
        f"{subject} is not in PyPTO's dump format: {cause[:1].lower()}{cause[1:]}.",
        "explorer reads the graphs that PyPTO 0.1.2 and later write with compile_debug_mode=1.",
    )


def _create_syntax_error(file: InputFile, text: str, cause: str) -> InputError:
    """Convert msgspec's decoding message `cause` to an error with a line number and the preceding op."""
    byte_offset = re.search(r" \(byte (\d+)\)", cause)
    parsed_text = text.encode()[: int(byte_offset[1])].decode(errors="ignore") if byte_offset else text
    last_op = _OP_MAGIC.match(text, max(parsed_text.rfind('"opmagic"'), 0))
    last_op_note = f" The last op before the error is {last_op[1]}." if last_op else ""
    line = parsed_text.rstrip().count("\n") + 1
    # Truncation inside a number or a literal is reported as a malformed token, so check for remaining text.
    if text[len(parsed_text) :].strip() or (byte_offset and parsed_text.rstrip().endswith("}")):
        return InputError(file.display_name, f"{cause.partition(' (byte')[0]}.{last_op_note}", _REGENERATE_HINT, line)
    hint = "The compiler may have crashed while writing it. Regenerate it, or delete it to load the other dumps."
    return InputError(file.display_name, f"the dump is truncated.{last_op_note}", hint, line)
