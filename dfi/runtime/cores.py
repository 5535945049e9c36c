"""How many cores this process may use. In a container that is fewer than the machine has."""

import math
import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath


def count(root: Path = Path("/")) -> int:
    """Count the cores that both the affinity mask and the control groups' quotas allow."""
    has_mask = hasattr(os, "sched_getaffinity")
    allowed = len(os.sched_getaffinity(0)) if has_mask else os.cpu_count() or 1
    return min([allowed, *map(math.ceil, _quotas(root))])


def _quotas(root: Path) -> Iterator[float]:
    """Yield the quota, in cores, of this process's control group and of each one above it."""
    for line in _read(root / "proc/self/cgroup").splitlines():
        _, controllers, name = line.split(":", 2)
        group = PurePosixPath(name.lstrip("/"))
        if controllers and "cpu" not in controllers.split(","):
            continue
        for level in (group, *group.parents):
            folder = root / "sys/fs/cgroup" / controllers / level
            # Version 2 has one hierarchy, with no name, and both numbers in one file.
            files = ["cpu.cfs_quota_us", "cpu.cfs_period_us"] if controllers else ["cpu.max"]
            numbers = " ".join(_read(folder / file) for file in files).split()
            if len(numbers) == 2 and numbers[0].isdigit():  # no limit is `max` or -1
                yield int(numbers[0]) / int(numbers[1])


def _read(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:  # not Linux, or a level that the container does not show
        return ""
