"""Runs Mesos' own "local cluster" mode in this process, until it is killed.

    python3 -m mesos.master HOME

HOME comes from `install.mesos_home`. The master's flags come from MESOS_* variables.
"""

import ctypes
import os
import signal
import struct
import sys
from pathlib import Path

from mesos.protobuf import encode

STD_STRING = "NSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"
PROCESS_INITIALIZE = f"_ZN7process10initializeERK6OptionI{STD_STRING}ES9_S9_"
NEW_FRAMEWORK_INFO = "_ZN5mesos13FrameworkInfoC1Ev"
PARSE_FROM_ARRAY = "_ZN6google8protobuf11MessageLite14ParseFromArrayEPKvi"
NEW_DRIVER = f"_ZN5mesos20MesosSchedulerDriverC1EPNS_9SchedulerERKNS_13FrameworkInfoERK{STD_STRING}"

Buffer = ctypes.Array[ctypes.c_char]

# Mesos keeps pointers into these.
_never_freed: list[Buffer] = []


def buffer(content: bytes | int) -> Buffer:
    _never_freed.append(ctypes.create_string_buffer(content))
    return _never_freed[-1]


def std_string(text: str) -> bytes:
    """The layout of a libstdc++ string that is only ever read."""
    return struct.pack("<QQQQ", ctypes.addressof(buffer(text.encode())), len(text), len(text), 0)


def some(text: str) -> Buffer:
    """An `Option<std::string>`, whose state 0 means "some"."""
    return buffer(bytes(8) + std_string(text))


def main(home: Path) -> None:
    for stub in sorted((home / "stubs").iterdir()):
        ctypes.CDLL(str(stub), os.RTLD_GLOBAL)
    mesos = ctypes.CDLL(str(home / "mesos.so"))

    # As in the mesos-master program: /state is an alias of /master/state, with the same realms.
    mesos[PROCESS_INITIALIZE](
        some("master"), some("mesos-master-readwrite"), some("mesos-master-readonly")
    )
    # The framework's name becomes the name of the log.
    info, wire = buffer(4096), encode((1, "nobody"), (2, "mesos-master"), (7, "master-1"))
    mesos[NEW_FRAMEWORK_INFO](info)
    mesos[PARSE_FROM_ARRAY](info, wire, len(wire))
    # Constructing a driver for "local" launches the cluster. The driver itself is never started.
    mesos[NEW_DRIVER](buffer(65536), None, info, buffer(std_string("local")))
    signal.pause()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
