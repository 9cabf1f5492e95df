"""A container's half of the marker test. Run as `python3 -I -S -c SOURCE MEMORY_BYTES FOLDER...`.

It is not mounted, since the mounts are in doubt. Its last line is JSON: each folder's fault, and whether the
memory limit is in force. Importing json would take longer than all the rest.
"""

import _socket
import os
import sys

LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def read(path: str) -> str:
    with open(path) as file:
        return file.read()


def answer(folder: str) -> str:
    try:
        word = read(f"{folder}/marker")
        with open(f"{folder}/answer", "w") as file:
            file.write(word[::-1])
    except OSError as error:
        return f'"{error.strerror}"'
    return "null"


def main(memory: str, *folders: str) -> None:
    faults = ",".join(map(answer, folders))
    # The host sees for itself whether the call came through.
    caller = _socket.socket(_socket.AF_UNIX)
    caller.setblocking(False)
    caller.connect_ex(f"{folders[0]}/socket")
    limited = any(os.access(path, os.R_OK) and read(path).strip() == memory for path in LIMITS)
    print(f"[[{faults}], {int(limited)}]")


if __name__ == "__main__":
    main(*sys.argv[1:])
