"""The agent store, filled by the real npm from the registry mock, with small made-up agents."""

import os
import shutil
import uuid

import pytest
from mocks import NpmRegistry
from support import need_program, wait_until
from support.agents import docker_image, settings

PLATFORMS = {"amd64-glibc": ("x64", "glibc"), "amd64-musl": ("x64", "musl"),
             "arm64-glibc": ("arm64", "glibc"), "arm64-musl": ("arm64", "musl")}
ARCHITECTURE = "arm64" if os.uname().machine == "aarch64" else "amd64"


class Toy:
    """An agent with a build for each platform. It prints what it is, and then runs its prompt."""

    def __init__(self, box, server):
        self.box, self.server = box, server
        box.env.update(npm_config_registry=server.url, npm_config_prefer_online="true")
        self.describe(*PLATFORMS)
        self.publish("1.0.0")

    def describe(self, *platforms):
        builds = "".join(f"{name} = @toy/{name}/toy\n" for name in platforms)
        self.box.write(self.box.config / "agents/toy.ini",
                       "[agent]\npackage = toy\ncommand = toy\n"
                       f"[forms]\nprompt = {{}}\n[builds]\n{builds}")

    def publish(self, version):
        scripts = {"postinstall": f"touch {self.box.home}/script-ran"}
        for name, (cpu, libc) in PLATFORMS.items():
            self.server.app.publish(f"@toy/{name}", version, os=["linux"], cpu=[cpu], libc=[libc],
                                    files={"toy": f'#!/bin/sh\necho {version} {name}\neval "$1"'},
                                    scripts=scripts)
        self.server.app.publish("toy", version, optionalDependencies={
            f"@toy/{name}": version for name in PLATFORMS})

    def version(self, *flags):
        return self.box.launch("--tool", "toy", *flags).stdout.split()[0]

    def stored(self):
        return sorted(path.parent.name for path in self.box.cache.glob("agents/toy/*/[0-9]*/files"))

    def age(self):
        for stamp in self.box.cache.glob("agents/toy/*/current"):
            os.utime(stamp, (0, stamp.stat().st_mtime - 2 * 86400))


@pytest.fixture
def toy(box, network):
    need_program("npm")
    return Toy(box, network.serve(NpmRegistry()))


def test_the_first_run_fills_the_store_and_later_ones_ask_npm_nothing(box, toy):
    box.write(".npmrc", "@toy:registry=http://127.0.0.1:1/\n")
    first = box.launch("--tool", "toy", 'touch "$(command -v toy)" || echo read-only')
    assert first.stdout == f"1.0.0 {ARCHITECTURE}-glibc\nread-only\n"
    assert "Fetching toy 1.0.0" in first.stderr
    assert not (box.home / "script-ran").exists()
    box.script("npm", f"touch {box.home}/npm-ran; exit 1")
    assert toy.version() == "1.0.0"
    assert not (box.home / "npm-ran").exists()


def test_two_first_runs_at_once_fetch_one_copy(box, toy):
    runs = [box.start(*box.flags, "--tool", "toy") for _ in range(2)]
    results = [run.wait() for run in runs]
    assert [result.stdout.split()[0] for result in results] == ["1.0.0"] * 2
    assert sum(result.stderr.count("Fetching") for result in results) == 1


def test_a_newer_version_is_looked_for_daily_and_the_old_one_stays_while_in_use(box, toy):
    old = box.start(*box.flags, "--tool", "toy", "read line; toy")
    old.expect("1.0.0")
    toy.publish("1.1.0")
    assert toy.version() == "1.0.0"
    toy.age()
    assert toy.version("--offline") == "1.0.0"
    assert toy.stored() == ["1.0.0"]
    assert toy.version() == "1.0.0"
    wait_until(lambda: toy.version() == "1.1.0")
    assert toy.stored() == ["1.0.0", "1.1.0"]
    old.send("\n")
    assert old.wait().stdout.count("1.0.0") == 2
    box.launch("--install-tool", "toy")
    assert toy.stored() == ["1.1.0"]


def test_a_version_that_was_asked_for_is_held_until_it_is_let_go(box, toy):
    settings(box, "[image]\npull = never\n")
    toy.publish("2.0.0")
    box.launch("--install-tool", "toy@1.0.0")
    assert "toy is held at 1.0.0" in box.run("--update", status=None).stdout
    assert toy.version() == "1.0.0"
    assert "toy 2.0.0 is ready" in box.launch("--install-tool", "toy").stdout
    toy.publish("2.1.0")
    assert "is now 2.1.0" in box.run("--update", status=None).stdout
    assert toy.version() == "2.1.0"


@pytest.mark.parametrize("version, cause", [("9.9.9", "cannot fetch toy"),
                                            ("file:../x", "is not a version")])
def test_a_version_that_does_not_exist_leaves_nothing(box, toy, version, cause):
    assert cause in box.launch("--install-tool", f"toy@{version}", status=125).stderr
    assert not toy.stored() and not list(box.cache.glob("agents/toy/held"))
    assert not list(box.cache.glob("agents/toy/*/draft"))


def test_a_version_that_was_emptied_is_fetched_again(box, toy):
    toy.version()
    shutil.rmtree(next(box.cache.glob("agents/toy/*/1.0.0/files/node_modules")))
    assert toy.version() == "1.0.0"


def test_the_hosts_own_copy_serves_when_the_store_cannot_or_a_setting_asks(box, toy):
    box.script("npm", "echo the registry is away >&2; exit 1")
    refusal = box.launch("--tool", "toy", status=125).stderr
    assert "the registry is away" in refusal and "--install-tool toy" in refusal

    package = box.home / "tools/node_modules/toy"
    box.write(package / "name", "the host's\n")
    box.write(package / "toy", '#!/bin/sh\ncat "$(dirname "$(realpath "$0")")/name"').chmod(0o755)
    (box.bin / "toy").symlink_to(package / "toy")
    result = box.launch("--tool", "toy")
    assert result.stdout == "the host's\n" and "Using the copy" in result.stderr
    settings(box, "[agent]\nsource = store\n")
    box.launch("--tool", "toy", status=125)
    settings(box, "[agent]\nsource = system\n")
    result = box.launch("--tool", "toy")
    assert result.stdout == "the host's\n" and "registry" not in result.stderr


@pytest.mark.runtimes("docker")
def test_the_build_fits_the_images_library_and_a_misfit_is_named(box, runtime, toy):
    # The marks by which an image is known as musl's; its shell still runs on glibc.
    with docker_image(box, "touch /lib/ld-musl-$(uname -m).so.1; rm /etc/ld.so.cache") as image:
        flags = ["--runtime", "docker", "--image", image, "--no-pull", "--tool", "toy"]
        assert box.run(*flags).stdout == f"1.0.0 {ARCHITECTURE}-musl\n"
        box.script("docker", f'echo "$1" >> {box.home}/calls; exec {shutil.which("docker")} "$@"')
        box.run(*flags)
        assert (box.home / "calls").read_text().split().count("run") == 1
        toy.describe(f"{ARCHITECTURE}-glibc")
        assert f"no build for {image}, which is {ARCHITECTURE}-musl" in box.run(
            *flags, status=125).stderr


@pytest.mark.runtimes("docker")
def test_without_npm_on_the_host_the_default_images_fills_the_store(box, runtime, network):
    repository = f"localhost/default-{uuid.uuid4().hex[:12]}"
    settings(box, f"[image]\nrepository = {repository}\n")
    box.write(box.config / "agents/toy.ini", "[agent]\npackage = toy\ncommand = toy\n")
    box.write(box.home / ".npmrc", "registry=the-mirror\n")
    # The testbed's containers have no way out, so this npm makes the package itself.
    npm = box.write(box.root / "npm", """#!/bin/sh
        [ "$1" != view ] || exec echo '{"version": "3.0.0"}'
        mkdir -p node_modules/.bin
        printf '#!/bin/sh\\necho %s\\n' "$2 $(cat "$npm_config_userconfig")" > node_modules/.bin/toy
        chmod +x node_modules/.bin/toy""")
    (box.bin / "docker").symlink_to(shutil.which("docker"))
    with docker_image(box, "install /npm /usr/local/bin/npm", "-v", f"{npm}:/npm",
                      name=f"{repository}:copilot-latest"):
        result = box.launch("--tool", "toy", env={"PATH": box.bin})
    assert result.stdout == "toy@3.0.0 registry=the-mirror\n"


@pytest.mark.runtimes("docker")
def test_what_another_image_unpacks_is_not_run_elsewhere(box, runtime, toy):
    toy.server.app.publish("packed", "1.0.0", bin={"packed": "packed"}, files={
        "packed": '#!/bin/sh\n[ -e "$TO/by" ] || echo "$(cat /maker || echo host)" > "$TO/by"\n'
                  'cat "$TO/by"'})
    box.write(box.config / "agents/packed.ini",
              "[agent]\npackage = packed\ncommand = packed\nunpack_variable = TO\n")
    with docker_image(box, "echo stranger > /maker") as image:
        flags = ["--runtime", "docker", "--image", image, "--no-pull", "--tool", "packed"]
        assert box.run(*flags).stdout == "stranger\n"
        assert box.run("--runtime", "bwrap", "--offline", "--tool", "packed").stdout == "host\n"
        assert box.run(*flags).stdout == "host\n"


def test_uninstalling_removes_the_store_and_only_a_purge_removes_state(box, toy):
    toy.version()
    history = box.write(box.home / ".config/copilot-cli-docker/history", "mine")
    box.run("--uninstall", "--yes")
    assert history.exists() and not toy.stored()
    box.run("--uninstall", "--purge", "--yes")
    assert not history.parent.exists()


def test_a_program_that_the_agent_needs_is_named_until_it_is_there(box, toy):
    with (box.config / "agents/toy.ini").open("a") as profile:
        profile.write("[agent]\nneeds = sh interpreter\n")
    assert "toy needs interpreter" in box.launch("--tool", "toy", status=125).stderr
    box.write(box.home / "tools/bin/interpreter", "")
    assert toy.version("--mount", "~/tools") == "1.0.0"
