"""--sudo: a root that can change the image's files and nothing else."""

import hashlib
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from mocks import DONE, Response
from support import IMAGE, need_program, need_runtime, wait_until

POSTINST = """#!/bin/sh -e
useradd --system --home-dir /var/lib/greeter --shell /bin/sh greeter
install -m 444 /dev/null /etc/greeter.conf; echo 'a real root may' > /etc/greeter.conf
install -d -o greeter -g greeter -m 700 /var/lib/greeter
su greeter -c 'test "$(id -un)" = greeter && touch /var/lib/greeter/ready'
"""


@pytest.fixture
def sudo(box, runtime):
    """The flags for a run with sudo. bubblewrap copies its image from Docker."""
    need_runtime("docker")
    return ["--image", IMAGE, "--no-pull", "--sudo"]


def serve_apt_repository(box, network):
    package = box.folder(box.root / "greeter")
    box.write(package / "DEBIAN/control", "Package: greeter\nVersion: 1\nArchitecture: all\n"
              "Maintainer: Tests <tests@example.com>\nDescription: greets\n")
    box.write(package / "DEBIAN/postinst", POSTINST).chmod(0o755)
    box.write(package / "usr/bin/greet", "#!/bin/sh\necho greetings\n").chmod(0o755)
    box.host(need_program("dpkg-deb"), "--root-owner-group", "--build", package)
    content = (box.root / "greeter.deb").read_bytes()
    index = (box.read(package / "DEBIAN/control") + "Filename: greeter.deb\n"
             f"Size: {len(content)}\nSHA256: {hashlib.sha256(content).hexdigest()}\n")
    files = {"Packages": index.encode(), "greeter.deb": content}

    def app(request):
        name = request.path.rsplit("/", 1)[-1]
        return Response(body=files[name]) if name in files else None

    network.origin(app, "apt.example.com", tls=False)
    box.write(box.config / "network.json", {"enabled": True, "allowed_rules": [
        {"host": "apt.example.com", "allowed_paths": ["*"], "allow_insecure": True}]})


def test_copilot_installs_a_package_under_airlock_and_finds_it_after_a_restart(
        box, sudo, network, install_agent):
    install_agent("github-copilot")
    serve_apt_repository(box, network)
    network.github(
        "echo 'deb [trusted=yes] http://apt.example.com/ ./' | sudo tee /etc/apt/sources.list; "
        "(sudo apt-get update && sudo apt-get install -y greeter) > apt.log 2>&1")
    box.gh_login("gho_token")
    assert DONE in box.launch(*sudo, "--in", "work", "--yolo", "install it").stdout
    box.run("--stop-sandbox", "work")
    found = box.sh("greet; sudo stat -c %U /var/lib/greeter; sudo -u greeter ls /var/lib/greeter",
                   *sudo, "--in", "work", status=None)
    assert found.stdout == "greetings\ngreeter\nready\n", box.read("apt.log") + found.stderr
    box.run("--stop-sandbox", "work")
    box.run("--remove-sandbox", "work")
    assert not list(box.home.glob("**/usr/bin/greet"))


def test_that_root_changes_the_image_for_one_run_and_gets_past_no_guard(box, sudo, network):
    box.host("git", "init", "-q", ".")
    box.write("secret.env", "hidden words")
    reference = box.write(box.home / "reference/file", "original").parent
    allowed = network.origin(lambda request: Response(body=b"reached"), "allowed.example.com")
    blocked = network.origin(lambda request: Response(body=b"leaked"), "blocked.example.com")
    box.write(box.config / "network.json", {"enabled": True, "allowed_rules": [
        {"host": "allowed.example.com", "allowed_paths": ["*"]}]})
    config = box.read(".git/config")
    box.write("root.sh", """
        id -u; echo changed > /etc/added && cat /etc/added
        useradd other && sudo -u other id -un
        grep CapEff /proc/self/status
        umount secret.env; cat secret.env
        mount -o remount,rw /reference; echo changed > /reference/file
        echo '[core]' >> .git/config; echo x > .git/hooks/pre-commit
        curl -s https://allowed.example.com/; echo
        curl -sf https://blocked.example.com/; curl -sfk --noproxy '*' https://blocked.example.com/
        touch made; chown other:other made; mknod device c 1 3; su other -c 'touch by-other'
        """)
    result = box.sh("sudo sh root.sh; id -un", *sudo, "--mount", "secret.env:deny",
                    "--mount", f"{reference}:/reference")
    assert result.stdout.split() == ["0", "changed", "other", "CapEff:", "0" * 16, "reached",
                                     "appuser"], result
    assert allowed.requests and not blocked.requests
    assert box.read(reference / "file") == "original" and box.read(".git/config") == config
    assert not (box.project / ".git/hooks/pre-commit").exists()
    assert not (box.project / "device").exists()
    for name in ("made", "by-other"):
        status = (box.project / name).stat()
        assert (status.st_uid, status.st_gid) == (os.getuid(), os.getgid())
        assert not os.listxattr(box.project / name)
    box.sh("test ! -e /etc/added", *sudo)


def test_sudo_needs_the_flag_an_image_approval_and_the_policy(box):
    assert "--sudo" in box.sh("sudo true", status=1).stderr
    assert "--image" in box.sh("true", "--sudo", status=125).stderr
    box.write(".copilot_here/config.ini", "[sandbox]\nsudo = true\n")
    assert "with sudo" in box.sh("true", "--image", IMAGE, status=125).stderr
    box.launch("--image", IMAGE, "--trust")
    box.system_file("policy.ini", "[policy]\nallow_sudo = false\n")
    assert "allow_sudo" in box.sh("true", "--image", IMAGE, status=125).stderr


# An engine makes the folders above a mount itself, and they are not the user's to move.
@pytest.mark.runtimes("bwrap")
def test_that_root_cannot_turn_a_mask_aside_by_moving_the_folder_above_the_project(
        box, runtime, sudo):
    for name in (".env", "sub/.env"):
        box.write(name, "old secret")
    # When the host saves .env, the project's path leads to sub, whose .env has a mask already.
    script = """
        above=$(dirname "$PWD"); name=$(basename "$PWD")
        mv -T "$above" "$above.moved" && mkdir "$above" &&
            ln -s "$above.moved/$name/sub" "$above/$name" && touch moved
        until test -e saved; do sleep 0.1; done; sleep 1; cat .env"""

    def save():
        wait_until(lambda: (box.project / "moved").exists())
        box.write("new", "new secret").rename(box.project / ".env")
        box.write("saved", "")

    with ThreadPoolExecutor() as pool:
        saving = pool.submit(save)
        result = box.sh(script, *sudo, "--offline", "--same-path", "--mount-deny", "**/.env",
                        status=None)
    saving.result()
    assert "secret" not in result.stdout and "the sandbox was stopped" in result.stderr
