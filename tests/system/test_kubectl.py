"""What --runtime kubernetes asks of a stand-in for kubectl. tests/cluster has a real cluster."""

import json
import subprocess

import pytest

from support import IMAGE


def create_pod(box, **options):
    """Starts a run up to the creation of its pod. Gives kubectl's first word, and the pod."""
    box.script("kubectl", f"""
        [ "$1" != config ] || exec echo asked
        echo "$1" >{box.root}/first
        for word; do case $word in *object.json) cp "$word" {box.root}/pod;; esac; done
        echo 'Error from server' >&2; exit 1""")
    box.run("--runtime", "kubernetes", "--image", IMAGE, "--offline", "--exec", "true", status=125,
            **options)
    return box.read(box.root / "first").strip(), json.loads(box.read(box.root / "pod"))


@pytest.mark.parametrize("line, context", [
    ("current-context: arn:aws:eks/a-1", "arn:aws:eks/a-1"), ('current-context: ""', "asked"),
    ("current-context: two\n  lines", "asked"), ("# current-context: old", "asked")])
def test_kubectl_is_asked_for_its_context_only_where_its_file_is_not_plain(box, line, context):
    box.write(box.home / ".kube/config", f"apiVersion: v1\n{line}\nkind: Config\n")
    assert create_pod(box)[0] == f"--context={context}"


def test_the_first_file_in_kubeconfig_gives_the_context(box):
    paths = [box.write(box.home / ".kube" / name, f"kind: Config\ncurrent-context: {name}\n")
             for name in ("first", "config")]
    assert create_pod(box, env={"KUBECONFIG": ":".join(map(str, paths))})[0] == "--context=first"


def test_a_pod_waits_without_running_a_program_from_its_path(box):
    """An image's PATH may lead into the home, which a named sandbox keeps for its next start."""
    command = create_pod(box)[1]["spec"]["containers"][1]["command"]
    for name in "sh", "sleep":
        box.script(name, f": >{box.root}/planted")
    waited = subprocess.run(["timeout", "1", *command], env=box.env, capture_output=True)
    assert not (box.root / "planted").exists()
    assert (waited.returncode, waited.stderr) == (124, b"")
