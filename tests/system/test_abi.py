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


def install(box, release, *names, sanitize=True):
    """Builds them with AddressSanitizer if the program has it, so that it guards their structs."""
    need_runtime("bwrap")
    folder = box.folder(box.home / ".local/lib/copilot_here/plugins")
    flags = ["-fsanitize=address"] if sanitize and b"__asan_init" in PROGRAM.read_bytes() else []
    for name in names:
        subprocess.run([need_program("cc"), "-shared", "-fPIC", *flags, f"-I{release}",
                        release / f"{name}.c", "-o", folder / f"{name}.so"], check=True)


SCRIPT = ("echo run >>~/.shell/log; wc -l <~/.shell/log; echo $MOOD; "
          "test $KEY = key_0123456789abcdef || echo placeholder; "
          "bash -c 'cat </dev/tcp/127.0.0.1/4001'")
FLAGS = ["--runtime", "small", "--tool", "shell", "--airlock", "--mood", "bold"]
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


@each_release
def test_plugins_built_against_a_released_header_still_run(box, release):
    install(box, release, "agent", "policer", "runtime", "replacer")
    for count in (1, 2):
        result = box.run(*FLAGS, SCRIPT)
        assert result.stdout == f"{count}\nbold\nplaceholder\nhello\n"
        assert "greeted 1" in result.stderr
    assert box.run(*FLAGS, "--ephemeral", "ls -d ~/.shell", status=2).stdout == ""


@each_release
def test_they_run_in_a_named_sandbox_too(box, release):
    install(box, release, "agent", "policer", "runtime", "replacer")
    for count, flags in enumerate([FLAGS, []], 1):
        assert box.run("--in", "work", *flags, SCRIPT).stdout == (
            f"{count}\nbold\nplaceholder\nhello\n")
    assert "greeted 2" in box.run("--stop-sandbox", "work").stderr


@each_release
def test_an_entry_that_is_replaced_from_a_copy_keeps_its_newer_fields(box, release):
    def entries():
        plan = box.plan("--airlock", "--mount-deny", ".env", "--exec", "true")
        return sorted(json.dumps({**entry, "origin": ""}) for entry in plan["entries"]
                      if entry["kind"] in ("mount", "gate") and "/runs/" not in str(entry))

    box.write(".env", "")
    before = entries()
    assert any('"protection"' in entry for entry in before)
    install(box, release, "replacer")
    assert entries() == before
    box.run("--copied-runtime", "bwrap", "--offline", "--exec", "true")


@each_release
def test_an_older_plugin_keeps_the_names_that_were_added_since(box, release):
    install(box, release, "namesake")
    box.write(box.config / "config.ini", "[sandbox]\nidle_time = whenever\n")
    result = box.sh("echo $ITS_OWN", "--offline", "--quiet", "softly", "--in", "a/b")
    assert result.stdout == "softly whenever a/b\n" and "no network" in result.stderr
    assert "no network" not in box.sh("true", "--offline", "--bundled-quiet", "--bundled-in",
                                      "work").stderr
    assert "work" in box.run("--list-sandboxes").stdout
    report = box.run("--doctor", status=None).stdout
    for name in ("--quiet", "--bundled-quiet", "bundled-sandbox.idle_time", "bundled-undo"):
        assert name in report
