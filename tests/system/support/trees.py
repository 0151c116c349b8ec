"""Whole folders as values to compare, and seeded random trees and edits.

Run as a program, with a seed, it edits the folder "top". So a sandbox can be the editor.
"""

import os
import random
import shutil
import stat
import sys
from contextlib import contextmanager

NAMES = [b"a", b"b.txt", b"B.TXT", b"-rf", b"two words", b"new\nline", b"\xff\xfe", b"caf\xc3\xa9",
         b"*", b"[x]", b"\x1b[31m", b"quote\"'\\", b"n" * 255, b" ", b"...", b"a.b", b"a-"]
FILE_MODES = [0o644, 0o644, 0o600, 0o755, 0o444, 0o200, 0]
FOLDER_MODES = [0o755, 0o755, 0o755, 0o700, 0o555, 0o300, 0]


@contextmanager
def opened(path, rights):
    """Gives the owner these rights to a path for a while."""
    mode = stat.S_IMODE(os.lstat(path).st_mode)
    if mode & rights != rights:
        os.chmod(path, mode | rights)
    yield
    if mode & rights != rights:
        os.chmod(path, mode)


def describe(top, links=False):
    """Maps each path below `top` to its type, mode and content, and with `links` to the first name
    of the same file too."""
    result, first_names = {}, {}

    def visit(path, name):
        status = os.lstat(path)
        content = None
        if stat.S_ISDIR(status.st_mode):
            with opened(path, 0o500):
                for child in sorted(os.listdir(path)):
                    visit(os.path.join(path, child), os.path.join(name, child))
        elif stat.S_ISLNK(status.st_mode):
            content = os.readlink(path)
        elif stat.S_ISREG(status.st_mode):
            with opened(path, 0o400), open(path, "rb") as file:
                content = file.read()
        result[name] = (stat.filemode(status.st_mode), content,
                        first_names.setdefault(status.st_ino, name) if links else None)

    visit(os.fsencode(top), b"")
    return result


class Editor:
    """Makes random changes. Symlinks lead to `outside`, among other places."""

    def __init__(self, seed, outside):
        self.random, self.outside = random.Random(seed), os.fsencode(outside)

    def content(self):
        return self.random.randbytes(self.random.choice([0, 1, 9, 9, 5000, 140_000]))

    def create(self, path, depth):
        kind = self.random.choice(["file"] * 4 + ["folder"] * 3 + ["symlink", "hard link"])
        files = [name for name in self.children(os.path.dirname(path))
                 if stat.S_ISREG(os.lstat(name).st_mode)]
        if kind == "folder" and depth < 3:
            os.mkdir(path)
            self.fill(path, depth + 1)
            os.chmod(path, self.random.choice(FOLDER_MODES))
        elif kind == "symlink":
            targets = [self.outside, self.outside + b"/a", b"..", b"gone"]
            os.symlink(self.random.choice(targets), path)
        elif kind == "hard link" and files:
            os.link(self.random.choice(files), path)
        else:
            with open(path, "wb") as file:
                file.write(self.content())
            os.chmod(path, self.random.choice(FILE_MODES))

    def children(self, folder):
        return [os.path.join(folder, name) for name in sorted(os.listdir(folder))]

    def fill(self, folder, depth=0, most=6):
        for name in self.random.sample(NAMES, self.random.randint(0 if depth else most, most)):
            if not os.path.lexists(os.path.join(folder, name)):
                self.create(os.path.join(folder, name), depth)

    def remove(self, path):
        if stat.S_ISDIR(os.lstat(path).st_mode):
            os.chmod(path, 0o700)
            for child in self.children(path):
                self.remove(child)
            shutil.rmtree(path)
        else:
            os.unlink(path)

    def rewrite(self, path, disguised):
        status = os.lstat(path)
        with opened(path, 0o200), open(path, "wb") as file:
            file.write(self.random.randbytes(status.st_size) if disguised else self.content())
        if disguised:
            os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))

    def edit(self, folder, depth=0):
        for path in self.children(folder):
            mode = os.lstat(path).st_mode
            action = self.random.choice(["keep"] * 3 + ["remove", "replace", "rename", "chmod",
                                                        "rewrite", "disguise"])
            other = os.path.join(folder, self.random.choice(NAMES))
            if action in ("remove", "replace"):
                self.remove(path)
                if action == "replace":
                    self.create(path, depth)
            elif action == "rename" and not os.path.lexists(other):
                os.rename(path, other)
            elif action == "chmod" and not stat.S_ISLNK(mode):
                modes = FOLDER_MODES if stat.S_ISDIR(mode) else FILE_MODES
                os.chmod(path, self.random.choice(modes))
            elif stat.S_ISDIR(mode):
                with opened(path, 0o700):
                    self.edit(path, depth + 1)
            elif action in ("rewrite", "disguise") and stat.S_ISREG(mode):
                self.rewrite(path, action == "disguise")
        self.fill(folder, depth, most=2)


if __name__ == "__main__":
    Editor(int(sys.argv[1]), sys.argv[2]).edit(b"top")
