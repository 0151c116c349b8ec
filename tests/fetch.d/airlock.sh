# shellcheck shell=bash
# Clients with TLS of their own, or stricter than Debian's. Go's is its `go` command.
conda_packages python=3.13 go-nocgo gradle
