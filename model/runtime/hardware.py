"""What the machine offers."""

from __future__ import annotations

import ctypes
import math
import os
import sys
from pathlib import Path

_CGROUP = Path("/sys/fs/cgroup")
_QUOTA_FILES = (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"])


def usable_cores(cgroup: Path = _CGROUP) -> int:
    """The smaller of the CPU affinity and a container's quota. More threads only wait."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    for names in _QUOTA_FILES:
        if all((cgroup / name).is_file() for name in names):
            quota, period = " ".join((cgroup / name).read_text() for name in names).split()
            if quota.isdecimal():
                cores = min(cores, math.ceil(int(quota) / int(period)))
    return max(1, cores)


def why_no_gpu() -> str | None:
    """Asks the NVIDIA driver, which is quicker and quieter than a session that fails."""
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError as error:
        return str(error)
    count, name = ctypes.c_int(), ctypes.c_char_p()
    if status := driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count)):
        driver.cuGetErrorName(status, ctypes.byref(name))
        return f"the driver says {name.value.decode() if name.value else status}"
    return None if count.value else "the driver sees no device"


def has_gpu() -> bool:
    return why_no_gpu() is None
