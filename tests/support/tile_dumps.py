"""Real PyPTO dumps, and an editor that derives test cases from them.

In `before_splitk.json`, two chains of matmuls (10030, 10033 and 10020, 10023) are assembled (10044, 10045)
into tensors 97 and 98, which REDUCE_ACC 10034, the last op, adds into the outcast 21.
"""

import json
import lzma
import shutil
from pathlib import Path
from typing import Self

from tests.support.paths import ROOT

FIXTURES = ROOT / "tests/fixtures/tile"
SPLITK = ROOT / "examples/tile/splitk"
NO_MEMORY_TYPES = SPLITK.with_name("no_memory_types")
KERNEL = "TENSOR_default_loop_1_Unroll1_PATH0_hiddenfunc0"
UB, L1, L0C, DDR = 0, 1, 4, 15


class DumpEditor:
    """An editable dump. The edit methods modify its first function and return `self`. A value of None deletes a key."""

    def __init__(self, path=FIXTURES / "before_splitk.json"):
        data = path.read_bytes()
        self.document = json.loads(lzma.decompress(data) if path.suffix == ".xz" else data)
        self.function = self.document["functions"][0]

    @classmethod
    def from_splitk_example(cls, pattern) -> Self:
        """Open the one file in the splitk example that matches the glob `pattern`."""
        [path] = SPLITK.glob(pattern)
        return cls(path)

    def edit_op(self, magic, **changes) -> Self:
        record = next(op for op in self.function["operations"] if op["opmagic"] == magic)
        return self._update_record(record, changes)

    def edit_tensor(self, magic, /, **changes) -> Self:
        record = next(tensor for tensor in self.function["tensors"] if tensor["magic"] == magic)
        return self._update_record(record, changes)

    def set_memory_space(self, magic, space) -> Self:
        return self.edit_tensor(magic, mem_type={"asis": space, "tobe": space})

    def edit_header(self, **changes) -> Self:
        return self._update_record(self.function, changes)

    def to_json(self) -> str:
        return json.dumps(self.document, indent=1)

    def write_json(self, path) -> Path:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(self.to_json())
        return path

    def _update_record(self, record, changes) -> Self:
        record.update(changes)
        for key in [key for key, value in changes.items() if value is None]:
            del record[key]
        return self


def get_dump_path(directory, when="Before", pass_index=14, pass_name="SplitK", function=f"{KERNEL}_5"):
    """Return the path that PyPTO gives a pass dump in the output `directory`."""
    return directory / f"Pass_{pass_index:02}_{pass_name}/{when}_{pass_index:03}_{pass_name}_{function}.json"


def copy_splitk_example(directory, *, exclude=()):
    """Copy the splitk example to `directory`, except for names that match a glob in `exclude`."""
    return Path(shutil.copytree(SPLITK, directory, ignore=shutil.ignore_patterns(*exclude)))
