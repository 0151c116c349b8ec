"""Loading plugins, the installed SDK, and the conformance kit."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from support import PROGRAM, need_program
from support.host import DOCDIR, PLUGINDIR

PREFIX = PROGRAM.resolve().parent.parent
BUNDLED = {path.stem: path for path in PLUGINDIR.glob("*.so")}
RUNTIMES = ("bwrap", "docker", "podman", "gvisor", "vm")

PLUGIN = """
#include <copilot_here/plugin.h>
#include <stdlib.h>
int absent(void);
static int step(const ch_host *host, ch_plan *plan, ch_error *err) { %s; return 0; }
static const ch_ops ops = {.size = sizeof ops, .contribute = step};
const ch_plugin *ch_plugin_entry(void)
{
    static const ch_plugin plugin = {sizeof plugin, %s, CH_KIND_MOUNT, .name = "%s", .help = "x",
                                     .ops = &ops};
    return &plugin;
}
"""


def source(body="", version="CH_ABI_MAJOR, CH_ABI_MINOR", name="mine"):
    return PLUGIN % (body, version, name)


def build(box, text, path=None):
    path = path or box.home / ".local/lib/copilot_here/plugins/mine.so"
    box.folder(path.parent)
    subprocess.run([need_program("cc"), "-shared", "-fPIC", f"-I{PREFIX}/include", "-o", path,
                    "-xc", "-"], input=text, text=True, check=True)
    return path


@pytest.mark.parametrize("text, cause", [
    (source(version="CH_ABI_MAJOR, CH_ABI_MINOR + 1"), "it needs a newer copilot_here"),
    (source(version="CH_ABI_MAJOR + 1, 0"), "it needs a newer copilot_here"),
    (source(version="0, 0"), "built for plugin ABI 0.0, and this copilot_here has 1."),
    (source("absent()"), "undefined symbol: absent"),
    (source(name="workspace"), 'is already the mount "workspace"'),
    (source(name="Bad Name"), "its name must be"),
    ("int other;", "it has no ch_plugin_entry"),
    (None, "it cannot be loaded"),
], ids=["minor", "major", "old", "symbol", "twin", "name", "entry", "text"])
def test_a_plugin_that_cannot_load_stops_the_run_with_one_message(box, text, cause):
    path = build(box, text or "")
    if text is None:
        path.write_text("no shared object")
    result = box.sh("echo started", status=125)
    assert cause in result.stderr and str(path) in result.stderr and not result.stdout
    assert result.stderr.count("copilot_here: ") == 1 and "remove the file" in result.stderr
    assert cause in box.run("--list-plugins", status=1).stderr


def test_a_plugin_loads_from_the_path_but_never_from_the_project(box):
    text = source('host->say(host, CH_LEVEL_INFO, "was \\033here")')
    outside = build(box, text, box.home / "plugins/mine.so").parent
    inside = build(box, text, box.project / "plugins/mine.so").parent
    assert "was ?here" in box.sh("true", env={"COPILOT_HERE_PLUGIN_PATH": outside}).stderr
    for folder in (inside, "plugins"):
        refused = box.sh("true", env={"COPILOT_HERE_PLUGIN_PATH": folder}, status=125)
        assert "it lies in the project" in refused.stderr


@pytest.mark.parametrize("entry, cause", [
    ("ch_gate e = {CH_ENTRY(ch_gate), .port = 4000}", "no installed plugin can open the gate"),
    ('ch_note e = {CH_ENTRY(ch_note), .entry.flags = CH_ENTRY_PENDING, .text = ""}',
     "left pending"),
    ('ch_mount e = {CH_ENTRY(ch_mount), .source = "here", .target = "/x"}', "must be absolute"),
    ('ch_mount e = {.source = "/usr", .target = "/x"}', "without CH_ENTRY"),
])
def test_an_entry_that_cannot_be_carried_out_stops_the_run(box, entry, cause):
    build(box, source(f"{entry}; return host->add(host, plan, &e.entry, err)"))
    assert cause in box.sh("true", status=125).stderr


def sdk_environment():
    """For a staged install, pkg-config has to be told where the prefix has gone."""
    need_program("pkg-config")
    found = next(PREFIX.glob("lib*/**/pkgconfig/copilot_here.pc"))
    configured = re.search(r"^prefix=(.*)", found.read_text(), re.MULTILINE)[1]
    return {"PKG_CONFIG_PATH": found.parent, "PKG_CONFIG_ALLOW_SYSTEM_CFLAGS": "1",
            "PKG_CONFIG_SYSROOT_DIR": str(PREFIX).removesuffix(configured) or None}


def test_the_installed_guide_leads_to_a_working_plugin(box):
    guide = (DOCDIR / "plugins.md").read_text()
    box.write("notes.c", re.search(r"```c\n(.*?)```", guide, re.DOTALL)[1])
    box.write(box.home / "notes/idea.txt", "x")
    box.write(box.config / "runtime.conf", "bwrap")
    steps = re.search(r"```sh\n(.*?)```", guide, re.DOTALL)[1]
    assert box.flags
    result = box.host("sh", "-ec", steps, env=sdk_environment())
    assert result.stdout.endswith("The plugin conforms.\nidea.txt\n")
    folder = box.host("pkg-config", "--variable=plugindir", "copilot_here", env=sdk_environment())
    assert folder.stdout.strip().endswith("/copilot_here/plugins")


def test_the_header_compiles_as_plain_c_and_as_cpp():
    for compiler, flags in (("cc", "-xc -std=c99"), ("c++", "-xc++ -std=c++11")):
        subprocess.run([need_program(compiler), *shlex.split(flags), "-Wall", "-Wextra", "-Werror",
                        "-pedantic", "-fsyntax-only", PREFIX / "include/copilot_here/plugin.h"],
                       check=True)


@pytest.mark.parametrize("name", sorted(set(BUNDLED) - {*RUNTIMES, "kubernetes"}))
def test_a_bundled_plugin_conforms(box, install_agent, name):
    box.env["COPILOT_PROVIDER_BASE_URL"] = "https://models.example/v1"
    flags = {"copilot": [], "profile": ["--tool", "codex"], "airlock": ["--airlock"],
             "ports": ["--host-port", "4000"]}.get(name, ["--offline"])
    if name in ("copilot", "profile"):
        install_agent(flags[1] if flags else "github-copilot")
    if name in ("variants", "docker-broker"):
        box.runtime = "docker"
        flags += ["--dind"] if name == "docker-broker" else []
    assert "The plugin conforms" in box.launch(*flags, "--check-plugin", BUNDLED[name]).stdout
    assert not (box.home / ".copilot_here-check").exists()


def test_a_bundled_runtime_proves_what_it_claims(box, runtime):
    report = box.launch("--check-plugin", BUNDLED[runtime]).stdout
    for claim in ("read-only and hidden mounts hold", "a read-only mount is so all the way down",
                  "a closed network has no route", "an open network has a default route",
                  "system calls are filtered, or go to another kernel"):
        assert re.search(rf"^ok +{claim}$", report, re.MULTILINE), report


@pytest.mark.parametrize("body, fault", [
    ("exit(0)", "the command's exit code, 7, did not come back"),
    ('puts("chatter")', "something was printed beside the plan"),
    ('fclose(fopen("stray", "w"))', "stray was left in"),
    ("abort()", "a dry run prints the plan and changes nothing: no"),
    ("absent()", "it loads, and never ends the program: no"),
])
def test_the_kit_fails_a_plugin_that_breaks_the_life_cycle(box, body, fault):
    path = build(box, source(body), box.project / "mine.so")
    report = box.launch("--offline", "--check-plugin", path, status=1).stdout
    assert fault in report and "does not conform" in report


def test_the_kit_fails_a_runtime_that_claims_read_only_mounts_and_does_not_enforce_them(box):
    text = (Path(__file__).parents[1] / "abi/1.0/runtime.c").read_text()
    honest = build(box, text, box.project / "honest.so")
    assert box.flags
    report = box.run("--check-plugin", honest).stdout
    assert "conforms" in report and "or go to another kernel: no" in report
    careless = build(box, "#define CARELESS\n" + text, box.project / "careless.so")
    report = box.run("--check-plugin", careless, status=1).stdout
    for claim in ("read-only and hidden mounts hold", "memory is limited",
                  "message queues are out of reach", "/tmp can be written",
                  "/etc/hosts knows localhost"):
        assert f"{claim}: no" in report
    assert not [name for name in os.listdir("/dev/shm") if name.startswith("kit-")]


@pytest.mark.parametrize("path, text, passes", [
    ("core/plan/new.c", '"bwrap"', False),
    ("core/plan/new.c", '"add --airlock"', False),
    ("plugins/mount/two/new.c", '"first"', False),
    ("plugins/mount/two/new.c", '"first.speed"', False),
    ("plugins/mount/one/new.c", '"first.speed"', True),
    ("core/plan/new.c", '"plain" /* "first" */', True),
])
def test_the_layer_check_fails_when_the_core_or_a_plugin_names_a_plugin(box, path, text, passes):
    box.write("plugins/mount/one/one.c",
              'CH_SETTING(.name = "first.speed")\nCH_PLUGIN(.order = 1, .name = "first")\n')
    box.write(path, f"const char *name = {text};\n")
    checker = Path(__file__).parents[2] / "contrib/check-layers"
    result = box.host(need_program("python3"), checker, path, status=0 if passes else 1)
    assert passes or f"{path}:1:" in result.stderr
