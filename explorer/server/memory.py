"""The managed server's memory limits."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

_BYTES_PER_MEGABYTE = 2**20
# The memory limit of a Linux container, in cgroups v2 and v1.
_CGROUP_LIMIT_FILES = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


class MemoryBudget(NamedTuple):
    """Upper limits. The JVM commits memory on demand."""

    heap_megabytes: int
    young_generation_megabytes: int
    page_cache_megabytes: int


def compute_memory_budget(total_megabytes: int, heap_megabytes: int | None = None) -> MemoryBudget:
    """Return the limits for a machine with `total_megabytes`. `heap_megabytes` overrides the default heap size."""
    heap_megabytes = heap_megabytes or min(max(total_megabytes * 3 // 10, 512), 8192)
    return MemoryBudget(
        heap_megabytes,
        # Without a limit, the young generation grows to gigabytes during a load, with no gain in speed.
        young_generation_megabytes=min(heap_megabytes // 3, 640),
        page_cache_megabytes=min(max(total_megabytes // 8, 128), 8192),
    )


def get_total_memory_megabytes() -> int:
    """Return the size of physical memory, or the container's limit if that is lower."""
    limits = [psutil.virtual_memory().total]
    for path in _CGROUP_LIMIT_FILES:
        with suppress(OSError, ValueError):
            limits.append(int(Path(path).read_text()))
    return min(limits) // _BYTES_PER_MEGABYTE
