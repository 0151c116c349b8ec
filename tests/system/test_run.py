"""A run works wherever, however and by whomever it is started."""

import os
import uuid

import pytest

from mocks import DONE
from support import IMAGE, as_root
from support.host import TESTBED, locked


def test_it_starts_in_a_folder_with_an_awkward_name(box, runtime):
    name = '.dotfiles/My App/a:b/a~b/c,d="e"/$f é'
    folder = box.folder(box.home / name)
    result = box.sh("pwd; echo hello > new.txt", cwd=folder)
    assert result.stdout == f"/home/appuser/{name}\n"
    assert box.read(folder / "new.txt") == "hello\n"
    assert (folder / "new.txt").stat().st_uid == os.getuid()


def test_a_folder_outside_the_home_is_put_under_work(box):
    folder = box.folder(box.root / "elsewhere")
    assert box.sh("pwd", cwd=folder).stdout == f"/work{folder}\n"


def test_pipes_carry_only_the_commands_bytes_and_its_status_is_ours(box, runtime):
    data = bytes(range(256)) * 1024
    result = box.sh("test -t 0 || test -t 1 || cat; echo aside >&2; exit 42", input=data, status=42)
    assert result.stdout.encode(errors="surrogateescape") == data
    assert "aside\n" in result.stderr
    assert "\x1b" not in result.stderr


def test_a_very_long_home_path_works(box, runtime):
    home = box.folder(box.root.joinpath(*["h" * 100] * 3))
    project = box.folder(home / "project")
    result = box.sh("pwd", cwd=project, env={"HOME": home, "XDG_RUNTIME_DIR": None,
                                             "TMPDIR": box.folder(home / "tmp")})
    assert result.stdout == "/home/appuser/project\n"


def test_two_runs_started_together_do_not_clash(box, runtime):
    script = 'touch "$0"; until [ -e "$1" ]; do sleep 0.05; done; echo "met $1"'
    first, second = (box.start(*box.flags, "--exec", "sh", "-c", script, *names)
                     for names in ("ab", "ba"))
    assert (first.wait().stdout, second.wait().stdout) == ("met b\n", "met a\n")


@pytest.mark.runtimes("docker", "podman")
def test_a_local_image_with_an_entrypoint_and_the_users_uid_needs_no_flag(box, runtime):
    image = f"localhost/own-{uuid.uuid4().hex}:1"
    box.write("passwd", f"root:x:0:0::/root:/bin/sh\nnode:x:{os.getuid()}:100::/node:/bin/sh\n")
    box.write("Dockerfile", f'FROM {IMAGE}\nCOPY passwd /etc/passwd\nENTRYPOINT ["/bin/false"]\n')
    box.host(runtime, "build", "--tag", image, ".", env={"DOCKER_BUILDKIT": "0"})
    try:
        result = box.run("--runtime", runtime, "--image", image, "--exec", "sh", "-c",
                         'touch new.txt ~/file; getent passwd "$(id -u)" | cut -d: -f6')
    finally:
        box.host(runtime, "rmi", "--force", image)
    assert result.stdout == "/home/appuser\n"
    status = (box.project / "new.txt").stat()
    assert (status.st_uid, status.st_gid) == (os.getuid(), os.getgid())


def import_image_for_rootful_podman(box):
    podman = as_root("/usr/bin/env", "-i", "PATH=/usr/sbin:/usr/bin", "podman")
    with locked(TESTBED / "locks/rootful-podman"):
        if box.host(*podman, "image", "exists", IMAGE, status=None).returncode != 0:
            box.host(*podman, "import", os.environ["TESTBED_BASE_TAR"], IMAGE)


def test_root_starts_with_no_question_and_has_no_capabilities_inside(box, runtime):
    if runtime == "podman":
        import_image_for_rootful_podman(box)
    box.become_root()
    result = box.sh("touch new.txt ~/file; pwd; grep -E '^(Cap|NoNewPrivs)' /proc/self/status")
    folder, *lines = result.stdout.splitlines()
    assert folder == "/home/appuser/project"
    assert {name: int(value, 16) for name, value in map(str.split, lines)} == {
        "CapInh:": 0, "CapPrm:": 0, "CapEff:": 0, "CapBnd:": 0, "CapAmb:": 0, "NoNewPrivs:": 1}
    assert (box.project / "new.txt").stat().st_uid == 0


def test_a_prompt_that_looks_like_a_flag_reaches_the_model(box, network, install_agent):
    install_agent()
    model = network.provider()
    assert DONE in box.launch("-p", "-d").stdout
    prompts = [message["content"] for request in model.requests if request.json
               for message in request.json["messages"] if message["role"] == "user"]
    assert any("-d" in prompt.splitlines() for prompt in prompts)


@pytest.mark.parametrize("arguments", [["--resume"], ["--resume", "--no-color"]])
def test_a_bare_resume_reaches_the_agent_bare(box, network, arguments):
    network.provider()
    [argv] = [entry["argv"] for entry in box.plan(*arguments)["entries"]
              if entry["kind"] == "command"]
    assert set(arguments) <= set(argv)
    assert all(word.startswith("--") for word in argv[argv.index("--resume"):][:2])
