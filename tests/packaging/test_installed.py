"""What tests/packaging/check asks of a copy that was just installed."""

from mocks import DONE


def test_copilot_is_fetched_and_finishes_a_turn(box, network):
    network.provider("echo hello > proof.txt")
    assert DONE in box.launch("--yolo", "make a file").stdout
    assert box.read("proof.txt") == "hello\n"
