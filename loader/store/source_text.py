"""Store the text of a program's files in `Source` nodes."""

import zstandard

from explorer.core.files import InputFile
from explorer.loader.records import NodeTemplate
from explorer.loader.store.batches import NodeHandle
from explorer.loader.store.writer import GraphWriter

_SOURCE_TEMPLATE = NodeTemplate(("Source",), {})
_MAX_CHUNK_CHARACTERS = 2**18
_MAX_CHUNKS_PER_BATCH = 64


def write_source_text(writer: GraphWriter, root: NodeHandle, file: InputFile) -> None:
    """Store the raw text of `file` in compressed chunks that can be fetched by line, and release it from memory."""
    text, encoding = file.raw_text_and_encoding
    newline = "\n" if "\n" in text else "\r"
    line = 1
    for index, start in enumerate(range(0, len(text), _MAX_CHUNK_CHARACTERS)):
        chunk = text[start : start + _MAX_CHUNK_CHARACTERS]
        end_line = line + chunk.count(newline)
        properties = {
            "file": file.name,
            "index": index,
            "line": line,
            "end_line": end_line,
            "encoding": encoding,
            "data": zstandard.compress(chunk.encode(errors="surrogateescape"), 1),
        }
        writer.add_node(_SOURCE_TEMPLATE, properties, root, "HAS_SOURCE")
        line = end_line
        if (index + 1) % _MAX_CHUNKS_PER_BATCH == 0:
            writer.flush_node_batch()
    file.release_text()
