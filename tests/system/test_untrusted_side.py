"""What bad answers from another machine can make a fetch write."""

import os
import socket
import stat
import struct
import subprocess

import pytest

from support import PROGRAM

MARK, ENTRY, PUT, DATA, END, FLUSH = 3, 4, 5, 9, 10, 11


def frame(kind, payload=b""):
    return struct.pack("4I", kind, 0, 0, len(payload)) + payload


def facts(size=1, mode=stat.S_IFREG):
    return struct.pack("4Q", mode | 0o644, size, 1, 1)


def fetch(box, path, listed, announced, content):
    """Has copy-files fetch from a peer that lists one new file, and then sends it."""
    records = box.write(box.tmp / "records/trees", f"v1\0ttrees/a\0r{box.project}\0w\0b\0").parent
    box.write(records / "a.base", frame(MARK, b"m") + frame(END))
    program = PROGRAM.resolve().parents[1] / "libexec/copilot_here/copy-files"
    ours, theirs = socket.socketpair()
    with ours, theirs:
        ours.sendall(b"".join([
            frame(MARK, b"m"), frame(ENTRY, listed + path), frame(END), frame(FLUSH),
            frame(PUT, announced + path), frame(DATA, content), frame(END), frame(FLUSH)]))
        return subprocess.run(["sh", "-c", 'exec "$@" 3<&0', "sh", program, "fetch", records],
                              stdin=theirs, env=box.env, capture_output=True, text=True)


@pytest.mark.parametrize("path, mode, complaint", [
    (b"fine", stat.S_IFREG, None),
    (b"../outside", stat.S_IFREG, "not allowed"), (b"/tmp/outside", stat.S_IFREG, "not allowed"),
    (b"a//b", stat.S_IFREG, "not allowed"), (b"a\0b", stat.S_IFREG, "not allowed"),
    (b"device", stat.S_IFCHR, "not a file"), (b"link/outside", stat.S_IFREG, None)])
def test_a_peer_cannot_have_a_file_written_outside_the_mount(box, path, mode, complaint):
    os.symlink(box.home, box.project / "link")
    result = fetch(box, path, facts(mode=mode), facts(mode=mode), b"x")
    assert complaint in result.stderr if complaint else result.returncode == 0
    assert (box.project / "fine").exists() == (path == b"fine")
    assert not (box.home / "outside").exists()


@pytest.mark.parametrize("path, listed, announced, complaint", [
    (b"/".join([b"a"] * 200), 2, 2, None),
    (b"/".join([b"a"] * 201), 2, 2, "not allowed"),
    (b"huge", 1 << 60, 2, "The largest file is huge"),
    (b"huge", (1 << 64) - 1, 2, "The largest file is huge"),
    (b"grown", 1, 2, None),
    (b"grown", 2, 1 << 60, "The largest file is grown"),
    (b"longer", 1, 1, "more of longer than it announced")],
    ids=["deepest", "too-deep", "huge", "overflow", "grown-a-little", "grown", "longer"])
def test_a_peer_cannot_fill_the_disk(box, path, listed, announced, complaint):
    result = fetch(box, path, facts(listed), facts(announced), b"xy")
    if complaint:
        assert complaint in result.stderr and not os.listdir(box.project)
    else:
        assert box.read(path.decode()) == "xy"
