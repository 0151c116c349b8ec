"""The conformance kit on Docker over SSH. It is slow, so `make check-ssh-kit` runs it."""

import remote
import remote_cases


def test_the_kit_passes(box):
    remote.use_ssh(box)
    remote_cases.the_kit_passes(box)
