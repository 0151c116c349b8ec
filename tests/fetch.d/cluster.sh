# shellcheck shell=bash
# The programs of a Kubernetes cluster, for tests/cluster/testbed.
conda_packages kubernetes-server=1.34 kubernetes-client=1.34 etcd
