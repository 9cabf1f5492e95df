"""A model of a folder: {name: (kind, mode, content)}, where a folder's content is another such dict."""

import os
import stat

from hypothesis import strategies as st

from sealrun.store.snapshots.tree_format import Entry, to_text, write_tree

# Few names, so that two random folders often meet.
names = st.sampled_from([b"a", b"a.b", b"b", b"%41", b'q"\\\n', "é😀".encode(), b"\xff\xfe"])
files = st.tuples(st.just("file"), st.sampled_from([0o644, 0o755, 0o400, 0]), st.binary(max_size=8))
links = st.tuples(st.just("link"), st.just(0o777), st.sampled_from([b"a", b"..", b"../outside", b"\xff%"]))
folder_modes = st.sampled_from([0o755, 0o1777, 0o500, 0o400, 0])


def folders(depth=3):
    nodes = files | links
    if depth > 1:
        nodes |= st.tuples(st.just("folder"), folder_modes, folders(depth - 1))
    return st.dictionaries(names, nodes, max_size=4)


def store_model(writer, model):
    entries = []
    for name, (kind, mode, content) in model.items():
        if kind == "file":
            entries.append(Entry(to_text(name), kind, mode, writer.put(content), len(content)))
        elif kind == "folder":
            entries.append(Entry(to_text(name), kind, mode, store_model(writer, content)))
        else:
            entries.append(Entry(to_text(name), kind, mode, target=to_text(content)))
    return write_tree(writer, entries)


def flatten(model, prefix=""):
    flat = {}
    for name, (kind, mode, content) in model.items():
        path = prefix + to_text(name)
        flat[path] = (kind, mode, None if kind == "folder" else content)
        if kind == "folder":
            flat |= flatten(content, path + "/")
    return flat


def write_model(model, folder):
    os.mkdir(folder)
    for name, (kind, mode, content) in model.items():
        path = os.path.join(os.fsencode(folder), name)
        if kind == "link":
            os.symlink(content, path)
            continue
        if kind == "folder":
            write_model(content, path)
        else:
            with open(path, "wb") as file:
                file.write(content)
        os.chmod(path, mode)


def read_model(folder):
    """Opens up every mode on the way, so it is the last thing to do with a folder."""
    model = {}
    for name in os.listdir(os.fsencode(folder)):
        path = os.path.join(os.fsencode(folder), name)
        mode = os.lstat(path).st_mode
        if stat.S_ISLNK(mode):
            model[name] = ("link", 0o777, os.readlink(path))
            continue
        os.chmod(path, 0o700)
        if stat.S_ISDIR(mode):
            model[name] = ("folder", stat.S_IMODE(mode), read_model(path))
        else:
            with open(path, "rb") as file:
                model[name] = ("file", stat.S_IMODE(mode), file.read())
    return model


def doubling(writer, levels, leaf=b"x"):
    """A few trees that describe 2 ** levels files."""
    tree = write_tree(writer, [Entry("leaf", "file", 0o644, writer.put(leaf), len(leaf))])
    for _ in range(levels):
        tree = write_tree(writer, [Entry(name, "folder", 0o755, tree) for name in "ab"])
    return tree


def nest(folder, name, levels):
    """Nest folders by descriptor, since the path may be longer than the system allows."""
    current = os.open(folder, os.O_RDONLY)
    for _ in range(levels):
        os.mkdir(name, dir_fd=current)
        inner = os.open(name, os.O_RDONLY, dir_fd=current)
        os.close(current)
        current = inner
    os.close(current)
