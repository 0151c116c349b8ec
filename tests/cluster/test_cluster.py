"""--runtime kubernetes on a real cluster, as a user who has only the Role in contrib/.

`make check-cluster` runs these.
"""

import json
import os
import subprocess

import pytest

import remote_cases as cases
from cluster_user import ENFORCE, kubectl, objects, use_cluster
from support import IMAGE, need_program, wait_until
from support.agents import settings
from support.repository import start_shell


@pytest.fixture(autouse=True)
def namespace(box):
    """The test's own namespace. It must leave nothing there."""
    name = use_cluster(box)
    yield name
    ENFORCE.unlink(missing_ok=True)
    wait_until(lambda: not objects(name), "the namespace to be empty", timeout=60)


def test_copilot_finishes_a_turn_in_a_sealed_pod(box, namespace, network):
    """The store starts empty, so the agent is also unpacked in a pod."""
    def look_for_token():
        [pod] = [item for item in objects(namespace) if item["kind"] == "Pod"
                 and "deletionTimestamp" not in item["metadata"]]
        assert pod["spec"]["automountServiceAccountToken"] is False
        run = os.path.dirname(os.environ["TESTBED_SCRATCH"])
        command_lines = subprocess.run(["ps", "-eww", "-o", "args"], capture_output=True, text=True)
        return (cases.TOKEN in command_lines.stdout or cases.files_that_hold(
            cases.TOKEN, "/run/etcd", "/var/log", f"{run}/kubelet/pods",
            *(f"{run}/{name}" for name in os.listdir(run) if name.endswith(".log"))))

    ENFORCE.touch()
    cases.copilot_finishes_a_turn_under_airlock(box, network, look_for_token)


def test_a_sealed_pod_reaches_nothing_and_an_open_one_does(box):
    reach = 'curl -sk -m 3 -o /dev/null "https://$KUBERNETES_SERVICE_HOST/version"'
    ENFORCE.touch()
    box.sh(f"{reach} && ! test -e /var/run/secrets && "
           "grep -x 0 /proc/sys/net/ipv4/ip_unprivileged_port_start")
    box.sh(reach, "--offline", status=28)


def test_a_cluster_that_does_not_enforce_the_policy_is_refused(box):
    result = box.sh("touch ran", "--offline", status=125)
    assert "does not enforce it" in result.stderr and not (box.project / "ran").exists()


def test_another_policy_that_gives_a_way_out_is_refused(box, namespace):
    def policy(name, expression):
        kubectl("create", "-n", namespace, "-f", "-", input=json.dumps({
            "apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy",
            "metadata": {"name": name},
            "spec": {"podSelector": {"matchExpressions": [expression]}, "policyTypes": ["Egress"],
                     "egress": [{"ports": [{"port": 53, "protocol": "UDP"}]}]}}))

    ENFORCE.touch()
    policy("others", {"key": "copilot-here/run", "operator": "DoesNotExist"})
    box.sh("true", "--offline")
    policy("dns-for-all", {"key": "app", "operator": "NotIn", "values": ["web"]})
    errors = box.sh("true", "--offline", status=125).stderr
    assert "dns-for-all allows traffic to or from it" in errors
    kubectl("delete", "-n", namespace, "networkpolicy", "others", "dns-for-all")


def test_a_sealed_run_seals_its_side_sandboxes_even_after_clearing_away_an_open_one(box):
    ENFORCE.touch()
    start_shell(box, "")
    cases.kill_all(cases.processes_of(box, cases.LAUNCHER))
    wait_until(lambda: not any(cases.processes_of(box, cases.LAUNCHER)), "the monitor's end")
    log = box.root / "created"
    box.script("kubectl", f"""
        for word; do case $word in *object.json) jq -r .kind "$word" >>{log};; esac; done
        exec {need_program("kubectl")} "$@" """)
    settings(box, "[agent]\nsource = system\n")  # a side sandbox looks for the agent in the image
    box.launch("--offline", "--tool", "claude", status=125)
    assert box.read(log).split() == ["Pod", "NetworkPolicy"]


def test_streams_signals_and_the_terminal_work(box):
    cases.streams_signals_and_the_terminal_work(box)


def test_ten_jobs_at_once_give_ten_branches(box):
    settings(box, "[kubernetes]\ncpu_request = 0.05\n")
    cases.jobs_at_once_give_a_branch_each(box, 10)


def test_killing_kubectl_or_the_launcher_loses_no_edit(box):
    cases.kills_lose_no_edit(box, ["kubectl", None, "kubectl", cases.LAUNCHER] * 2)


def test_a_named_sandbox_survives_a_dropped_link(box):
    cases.a_named_sandbox_survives_a_dropped_link(box, "kubectl")


def test_the_kit_passes(box):
    ENFORCE.touch()
    cases.the_kit_passes(box)


def test_a_pod_that_nobody_comes_back_to_ends_by_itself(box, namespace):
    settings(box, "[remote]\nkeep = 3s\n")
    start_shell(box, "")
    cases.kill_all(cases.processes_of(box, cases.LAUNCHER))
    wait_until(lambda: objects(namespace)[0]["status"]["phase"] == "Succeeded", "the pod's end")
    assert "is gone from kubernetes" in box.launch("--fetch-changes").stderr


def test_a_pod_that_cannot_start_says_why(box):
    absent = box.run("--runtime", "kubernetes", "--image", "localhost/absent:1", "--exec", "true",
                     status=125)
    assert "cannot pull the image" in absent.stderr and "pull_secret" in absent.stderr
    settings(box, "[kubernetes]\nnode_selector = disk=fast\nstart_timeout = 1s\n")
    assert "didn't match Pod's node affinity/selector" in box.sh("true", status=125).stderr
    settings(box, "[kubernetes]\nruntime_class = absent\n")
    assert 'RuntimeClass "absent" not found' in box.sh("true", status=125).stderr


def test_running_out_of_memory_is_named_and_loses_no_edit(box):
    settings(box, "[limits]\nmemory = 64m\n")
    result = box.sh("echo saved > edit; exec tail /dev/zero", status=137)
    assert "ran out of memory" in result.stderr and box.read("edit") == "saved\n"


def test_an_eviction_is_named(box, namespace):
    run = start_shell(box, "")
    pod = objects(namespace)[0]["metadata"]["name"]
    kubectl("create", "--raw", f"/api/v1/namespaces/{namespace}/pods/{pod}/eviction", "-f", "-",
            input=json.dumps({"apiVersion": "policy/v1", "kind": "Eviction",
                              "metadata": {"name": pod}}))
    result = run.wait(status=None)
    assert result.returncode != 0 and "evicted" in result.stderr


def test_the_doctor_names_a_missing_right(box, namespace):
    def doctor():
        return box.launch("--doctor", status=None).stdout

    assert "you have every right needed" in doctor()
    kubectl("patch", "-n", namespace, "role", "copilot-here", "--type=json",
            '--patch=[{"op": "remove", "path": "/rules/1"}]')
    assert "you may not create pods/exec" in doctor()


def test_it_is_never_chosen_unasked_and_a_project_needs_approval(box):
    unasked = box.run("--image", IMAGE, "--dry-run", "--exec", "true", status=None)
    assert "kubernetes" not in unasked.stdout
    box.write(".copilot_here/runtime.conf", "kubernetes\n")
    assert "run on kubernetes" in box.run("--image", IMAGE, "--exec", "true", status=125).stderr
