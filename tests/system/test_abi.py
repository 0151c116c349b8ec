"""The ABI's promise. tests/abi/VERSION holds each released header and plugins for it, for good."""

import json
import subprocess
from pathlib import Path

import pytest

from support import PROGRAM, need_program, need_runtime

HEADER = "copilot_here/plugin.h"
CURRENT = PROGRAM.resolve().parents[1] / "include" / HEADER
RELEASES = sorted((Path(__file__).parents[1] / "abi").iterdir())
# These cannot grow: one starts every entry, and plugins make the other.
FIXED = ("ch_entry", "ch_error")


def clang(header, *flags):
    return subprocess.check_output([need_program("clang"), "-xc", *flags, header], text=True)


def value_of(node):
    return node.get("value") or next(filter(None, map(value_of, node.get("inner", []))), None)


def layout(header):
    """Maps each type, function and macro to the list of what it is made of, in order."""
    found = {}
    for node in json.loads(clang(header, "-fsyntax-only", "-Xclang", "-ast-dump=json"))["inner"]:
        parts = [(part["name"], part["type"]["qualType"], value_of(part))
                 for part in node.get("inner", [])
                 if part["kind"] in ("FieldDecl", "EnumConstantDecl")]
        name = node.get("name") or (parts[0][0] if parts else "")
        if name.lower().startswith("ch_") and (parts or "type" in node):
            found[node["kind"], name] = parts or [node["type"]["qualType"]]
    for line in clang(header, "-E", "-dM").splitlines():
        name = line.split()[1].split("(")[0]
        if name.lower().startswith("ch_") and name != "CH_ABI_MINOR":
            found["macro", name] = [line]
    return found


def broken(old, new):
    """The names of all that changed in any way but by an append."""
    return [name for (kind, name), parts in old.items()
            if new.get((kind, name), [])[:None if name in FIXED else len(parts)] != parts]


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_the_header_has_only_been_appended_to(release):
    old = layout(release / HEADER)
    assert ("RecordDecl", "ch_host") in old
    assert broken(old, layout(CURRENT)) == []


@pytest.mark.parametrize("before, after, expected", [
    ("} ch_mount;", "int more; } ch_mount;", []),
    ("} ch_event;", "CH_EVENT_MORE } ch_event;", []),
    ("ch_access access;", "int more; ch_access access;", ["ch_mount"]),
    ("uint64_t amount;", "uint32_t amount;", ["ch_limit"]),
    ("} ch_entry;", "int more; } ch_entry;", ["ch_entry"]),
    ("CH_ACCESS_READ_ONLY,", "CH_ACCESS_NONE, CH_ACCESS_READ_ONLY,", ["ch_access"]),
    ("CH_CAN_IMAGES = 1 << 0", "CH_CAN_IMAGES = 1 << 9", ["CH_CAN_IMAGES"]),
    ("ch_watcher(const ch_host *host, int fd", "ch_watcher(int fd", ["ch_watcher"]),
    ('"/home/appuser"', '"/home/user"', ["CH_SANDBOX_HOME"]),
])
def test_the_layout_check_passes_an_append_and_nothing_else(tmp_path, before, after, expected):
    original = RELEASES[0] / HEADER
    assert before in original.read_text()
    (tmp_path / "changed.h").write_text(original.read_text().replace(before, after))
    assert broken(layout(original), layout(tmp_path / "changed.h")) == expected


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_plugins_built_against_a_released_header_still_run(box, release):
    need_runtime("bwrap")
    folder = box.folder(box.home / ".local/lib/copilot_here/plugins")
    for source in release.glob("*.c"):
        subprocess.run([need_program("cc"), "-shared", "-fPIC", f"-I{release}", source, "-o",
                        folder / f"{source.stem}.so"], check=True)
    script = ("echo run >>~/.shell/log; wc -l <~/.shell/log; echo $MOOD; "
              "test $KEY = key_0123456789abcdef || echo placeholder; "
              "bash -c 'cat </dev/tcp/127.0.0.1/4001'")
    flags = ["--runtime", "small", "--tool", "shell", "--airlock", "--mood", "bold"]
    for count in (1, 2):
        result = box.run(*flags, script)
        assert result.stdout == f"{count}\nbold\nplaceholder\nhello\n"
        assert "greeted 1" in result.stderr
    assert box.run(*flags, "--ephemeral", "ls -d ~/.shell", status=2).stdout == ""
