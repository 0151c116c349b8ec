"""Package caches, the user's own toolchains, and folders that a sandbox keeps for itself."""

import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support import need_program

PLACES = """$NPM_CONFIG_CACHE $PIP_CACHE_DIR $UV_CACHE_DIR $GOMODCACHE $GOCACHE $NUGET_PACKAGES
    $CARGO_HOME/registry $CARGO_HOME/git ~/.m2/repository ~/.gradle/caches ~/.gradle/wrapper"""
EACH = f"set -eu; for place in {' '.join(PLACES.split())}; do %s; done"
FILL = EACH % "mkdir -p $place; echo kept > $place/package"
COUNT = EACH % "cat $place/package 2>/dev/null || true"


def configure(box, text):
    box.write(box.config / "config.ini", f"[toolchain]\n{text}\n")


def install(box, path, body):
    """Makes a program below the home, and puts its folder first on the PATH."""
    program = box.write(box.home / path, f"#!/bin/sh\n{body}\n")
    program.chmod(0o755)
    box.env["PATH"] = f"{program.parent}:{box.env['PATH']}"


def test_caches_last_for_one_project_and_apart_from_the_hosts(box, runtime):
    box.write(box.home / ".m2/repository/package", "the host's\n")
    box.sh(FILL + "; echo token > $CARGO_HOME/credentials.toml")
    assert box.sh(COUNT + "; test ! -e $CARGO_HOME/credentials.toml").stdout == "kept\n" * 11
    assert box.sh(COUNT, cwd=box.folder(box.home / "other")).stdout == ""
    assert box.read(box.home / ".m2/repository/package") == "the host's\n"


def test_caches_cost_one_mount_can_be_switched_off_and_are_purged(box):
    entries = box.plan("--exec")["entries"]
    cache, = (Path(entry["source"]) for entry in entries
              if entry["kind"] == "mount" and entry["role"] == "toolchain")
    assert not cache.exists()
    box.sh(FILL + "; chmod -R a-w $GOMODCACHE")
    configure(box, "caches = off")
    box.sh('test -z "$NPM_CONFIG_CACHE" && test ! -e ~/.m2 && test ! -e ~/.cache/packages')
    box.write(".copilot_here/config.ini", "[toolchain]\ncaches = on\n")
    assert "--trust" in box.sh("true", status=125).stderr
    shutil.rmtree(box.project / ".copilot_here")
    box.run("--uninstall", "--yes")
    assert (cache / "go-modules/package").exists()
    box.run("--uninstall", "--purge", "--yes")
    assert not cache.exists()


def test_the_users_own_mount_or_variable_for_a_cache_wins(box):
    box.write(box.home / ".m2/repository/package", "mounted\n")
    result = box.sh('cat ~/.m2/repository/package; echo "${NUGET_PACKAGES-usual} $GOCACHE"',
                    "--mount", "~/.m2/repository", "--env", "GOCACHE=/tmp/mine",
                    "--mount-rw", box.folder(box.home / ".nuget"))
    assert result.stdout == "mounted\nusual /tmp/mine\n"


def test_a_link_planted_in_the_cache_leads_the_host_nowhere(box):
    victim = box.root / "victim"
    box.sh(f"cd ~/.cache/packages; rmdir maven; ln -s {victim} maven; chmod 0 .")
    box.sh(r"test ! -e ~/.m2/repository/")
    assert not victim.exists()


def test_nvms_real_npm_installs_from_the_cache_of_an_earlier_run(box, npm_registry):
    version = box.folder(box.home / ".nvm/versions/node/v0")
    npm = Path(need_program("npm")).resolve().parent.parent
    (box.folder(version / "lib/node_modules") / "npm").symlink_to(npm)
    install(box, version / "bin/node", f'exec {Path(need_program("node")).resolve()} "$@"')
    (version / "bin/npm").symlink_to("../lib/node_modules/npm/bin/npm-cli.js")
    npm_registry.app.publish("cached-package", "1.0.0", {"index.js": "console.log('cached')"})
    command = f"npm install --no-audit --registry={npm_registry.url} cached-package >&2"
    box.sh(f"{command} && rm -r node_modules", "--host-port", npm_registry.port)
    result = box.sh(f"command -v npm; {command} --offline; node -r cached-package -e ''",
                    "--offline")
    assert result.stdout == f"{version}/bin/npm\ncached\n"


def test_toolchains_on_the_path_are_read_only_and_without_their_credentials(box):
    home = box.home
    install(box, ".nvm/versions/node/v22/bin/tool-node", "echo node")
    install(box, ".cargo/bin/tool-rust", 'cat "$RUSTUP_HOME/settings.toml"')
    install(box, ".pyenv/shims/tool-python", f'cat {home}/.pyenv/version "$PYENV_ROOT/version"')
    install(box, ".sdkman/candidates/java/25/bin/tool-java", 'basename "$JAVA_HOME"')
    box.write(home / ".rustup/settings.toml", "rust\n")
    box.write(home / ".pyenv/version", "python\n")
    install(box, "bin/own-script", "echo secret")
    for path in (".cargo/credentials.toml", ".nvm/versions/node/v22/etc/npmrc", ".npmrc",
                 ".pyenv/versions/3.13/pip.conf"):
        box.write(home / path, "secret")
    script = f"tool-node; tool-rust; tool-python; tool-java; own-script; grep -rs secret {home}"
    result = box.sh(f"{script}; touch {home}/.cargo/bin/planted", status=1)
    assert result.stdout.split() == ["node", "rust", "python", "python", "25"]
    configure(box, "host = false")
    assert box.sh(f"{script}; ls {home}", status=None).stdout == "project\n"


def test_mavens_own_settings_are_replaced_and_rustups_home_shows_only_its_toolchains(box):
    maven = box.home / ".sdkman/candidates/maven/3"
    install(box, maven / "bin/tool-maven", f"cat {maven}/conf/settings.xml")
    install(box, ".cargo/bin/tool-rust", 'cd "$RUSTUP_HOME" && ls toolchains update-hashes >&2')
    box.folder(box.home / ".cargo/toolchains/nightly")
    box.folder(box.home / ".cargo/update-hashes")  # rustup runs nothing if it has to make this
    box.env["RUSTUP_HOME"] = str(box.home / ".cargo")
    for path in (maven / "conf/settings.xml", box.home / ".cargo/config.toml"):
        box.write(path, "secret")
    result = box.sh(f"tool-maven && tool-rust && ! grep -rs secret {box.home}")
    assert ElementTree.fromstring(result.stdout).tag.endswith("settings")
    assert "nightly" in result.stderr


def test_a_toolchain_in_a_hidden_folder_is_left_out(box):
    install(box, ".nvm/versions/node/v22/bin/tool-node", "echo node")
    install(box, ".cargo/bin/tool-rust", "echo rust")
    for rule in ("~/.nvm", "~/.nv*"):
        assert box.sh("tool-node; tool-rust", "--mount-deny", rule).stdout == "rust\n"


def test_a_setting_names_more_toolchains_but_a_project_cannot(box):
    install(box, "tools/zig/bin/tool-zig", "echo zig")
    configure(box, "folder = ~/tools/zig")
    box.write(box.home / "tools/zig/.condarc", "secret")
    assert box.sh(f"tool-zig; cat {box.home}/tools/zig/.condarc").stdout == "zig\n"
    configure(box, "folder = ~")
    assert "the home" in box.sh("true", status=125).stderr
    configure(box, "")
    box.write(".copilot_here/config.ini", "[toolchain]\nfolder = ~/tools/zig\n")
    assert "toolchain.folder" in box.sh("true", "--trust=once", status=125).stderr


@pytest.mark.runtimes("docker")
def test_an_image_gets_none_of_the_hosts_toolchains(box, runtime):
    install(box, ".cargo/bin/cargo", "true")
    assert f"{box.home}/.cargo" not in str(box.plan("--exec"))


def test_the_sandbox_keeps_its_own_venv_and_node_modules_and_the_hosts_still_work(box, runtime):
    box.host("/usr/bin/python3", "-m", "venv", "--without-pip", ".venv")
    before = box.read(".venv/pyvenv.cfg")
    box.write("node_modules/native", "the host's")
    box.write(".copilot_here/config.ini", "[toolchain]\nprivate = .venv\n")
    flags = ("--mount-private", "node_modules/")
    box.sh('test -z "$(find .venv node_modules -mindepth 1)" && echo own > node_modules/native '
           "&& /usr/bin/python3 -m venv --without-pip --prompt own .venv", *flags)
    prefix = (".venv/bin/python", "-c", "import sys; print(sys.prefix)")
    assert box.sh('cat node_modules/native; %s %s "%s"' % prefix, *flags).stdout == (
        "own\n/home/appuser/project/.venv\n")
    assert box.host("env", *prefix).stdout == f"{box.project}/.venv\n"
    assert (box.read(".venv/pyvenv.cfg"), box.read("node_modules/native")) == (before, "the host's")


def test_a_private_folder_is_a_plain_one_below_the_current_folder(box):
    (box.project / "link").symlink_to(box.folder(box.home / "elsewhere"))
    box.write("file", "")
    for path in ("/etc", "../up", ".", "~/.ssh", ".git/hooks", "link", "link/below", "file"):
        assert "private" in box.sh("true", "--mount-private", path, status=125).stderr, path
    box.sh("touch absent/made", "--mount-private", "absent")
    assert box.sh("ls absent", "--mount-private", "absent").stdout == "made\n"
    assert not (box.project / "absent/made").exists()
