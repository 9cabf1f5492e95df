"""Opens and removes what an actor left behind, whatever its mode, without following links."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager

_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
# O_NONBLOCK, lest a FIFO that has taken the file's place wait for a writer.
_FILE = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK

AS_IT_IS = 0
TO_LIST = 0o500
TO_CHANGE = 0o700


def _lacks(status: os.stat_result, need: int) -> bool:
    # Root needs no permission, and only the owner can grant it.
    return status.st_mode & need != need and status.st_uid == os.geteuid() != 0


def _open_granting(name: bytes, parent: int | None, flags: int, mode: int, need: int) -> int:
    os.chmod(name, mode | need, dir_fd=parent)
    try:
        return os.open(name, flags, dir_fd=parent)
    except OSError:
        os.chmod(name, mode, dir_fd=parent)
        raise


def open_file(name: bytes, parent: int, status: os.stat_result, may_chmod: bool) -> int:
    """A descriptor for reading. The file has its true mode again before any of it is read."""
    if not (may_chmod and _lacks(status, stat.S_IRUSR)):
        return os.open(name, _FILE, dir_fd=parent)
    mode = stat.S_IMODE(status.st_mode)
    descriptor = _open_granting(name, parent, _FILE, mode, stat.S_IRUSR)
    os.fchmod(descriptor, mode)
    return descriptor


@contextmanager
def open_folder(
    name: bytes,
    parent: int | None,
    need: int,
    final_mode: int | None = None,
    status: os.stat_result | None = None,
) -> Iterator[int]:
    """A folder's descriptor. Its owner has the permissions in `need` until the block ends."""
    status = status or os.stat(name, dir_fd=parent, follow_symlinks=False)
    if stat.S_ISDIR(status.st_mode) and _lacks(status, need):
        mode = stat.S_IMODE(status.st_mode)
        descriptor = _open_granting(name, parent, _FOLDER, mode, need)
        final_mode = mode if final_mode is None else final_mode
    else:
        descriptor = os.open(name, _FOLDER, dir_fd=parent)
    try:
        yield descriptor
    finally:
        try:
            if final_mode is not None:
                os.fchmod(descriptor, final_mode)
        finally:
            os.close(descriptor)


def is_folder(name: bytes, parent: int | None) -> bool:
    """Whether this name is a folder, and not a link to one."""
    try:
        return stat.S_ISDIR(os.stat(name, dir_fd=parent, follow_symlinks=False).st_mode)
    except FileNotFoundError:
        return False


def _open_to_empty(name: bytes, parent: int | None) -> int:
    if _lacks(os.stat(name, dir_fd=parent, follow_symlinks=False), TO_CHANGE):
        os.chmod(name, TO_CHANGE, dir_fd=parent)
    return os.open(name, _FOLDER, dir_fd=parent)


def _unlink_files(folder: int) -> list[bytes]:
    """Remove all but the folders, and name those."""
    with os.scandir(folder) as listing:
        found = [(os.fsencode(item.name), item.is_dir(follow_symlinks=False)) for item in listing]
    for name, is_dir in found:
        if not is_dir:
            os.unlink(name, dir_fd=folder)
    return [name for name, is_dir in found if is_dir]


def _empty_folder(name: bytes, parent: int | None) -> None:
    # One descriptor and no recursion, climbing back by "..", so that no depth is too great.
    current = _open_to_empty(name, parent)
    try:
        levels = [(os.fstat(current), _unlink_files(current))]
        while levels[-1][1] or len(levels) > 1:
            pending = levels[-1][1]
            step = _open_to_empty(pending[-1], current) if pending else os.open("..", _FOLDER, dir_fd=current)
            os.close(current)
            current = step
            if pending:
                levels.append((os.fstat(current), _unlink_files(current)))
                continue
            levels.pop()
            if not os.path.samestat(levels[-1][0], os.fstat(current)):
                raise OSError(errno.EBUSY, "a folder was moved while it was being removed")
            os.rmdir(levels[-1][1].pop(), dir_fd=current)
    finally:
        os.close(current)


def remove(name: bytes, parent: int | None) -> None:
    """Remove whatever has this name, if anything does."""
    if is_folder(name, parent):
        _empty_folder(name, parent)
        os.rmdir(name, dir_fd=parent)
        return
    try:
        os.unlink(name, dir_fd=parent)
    except FileNotFoundError:
        return
