"""A user of the test cluster, with a namespace at the level "restricted" and the shipped Role."""

import json
import subprocess
import uuid
from pathlib import Path

from support import need_runtime, wait_until
from support.host import TESTBED

ROLE = Path(__file__).parents[2] / "contrib/kubernetes/role.yaml"
# While this exists, the testbed enforces each new NetworkPolicy.
ENFORCE = (TESTBED or Path()) / "locks/enforce"


def kubectl(*words, input=None):
    """Runs kubectl as the cluster's administrator."""
    return subprocess.run(["kubectl", *words], input=input, stdout=subprocess.PIPE, text=True,
                          check=True).stdout


def objects(namespace):
    return json.loads(kubectl("get", "-n", namespace, "-o", "json",
                              "pods,networkpolicies,persistentvolumeclaims"))["items"]


def use_cluster(box):
    """Makes the box such a user. Returns the namespace."""
    need_runtime("kubernetes")
    name = f"test-{uuid.uuid4().hex[:8]}"
    kubectl("create", "-f", "-", input=json.dumps({
        "apiVersion": "v1", "kind": "Namespace",
        "metadata": {"name": name,
                     "labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}))
    kubectl("create", "-n", name, "-f", ROLE)
    kubectl("create", "-n", name, "rolebinding", "user", "--role=copilot-here",
            f"--serviceaccount={name}:default")
    wait_until(lambda: kubectl("get", "-n", name, "serviceaccounts", "-o", "name"), "the account")
    config = json.loads(kubectl("config", "view", "--raw", "-o", "json"))
    token = kubectl("create", "-n", name, "token", "default").strip()
    config["users"][0]["user"] = {"token": token}
    config["contexts"][0]["context"]["namespace"] = name
    box.write(box.home / ".kube/config", config)
    box.runtime = "kubernetes"
    return name
