"""The sandbox on a real terminal."""

import pytest

from mocks import DONE
from support import PROGRAM, need_program, wait_until
from test_cleanup import processes

# In Copilot's footer whenever no turn is running.
IDLE = "? help"


class Tmux:
    """A tmux server with one window."""

    def __init__(self, box):
        self._box = box
        self._command = [need_program("tmux"), "-S", box.root / "tmux", "-f", "/dev/null"]

    def __call__(self, *arguments, **options):
        return self._box.host(*self._command, *arguments, **options).stdout

    def screen(self):
        return self("capture-pane", "-p")

    def wait_for(self, condition, what):
        try:
            wait_until(lambda: condition(self.screen()), what)
        except AssertionError as error:
            pytest.fail(f"{error}; the screen shows:\n{self.screen()}")

    def expect(self, text):
        self.wait_for(lambda screen: text in screen, repr(text))

    def expect_width(self, columns):
        """Waits until the widest line, which is a frame's, about fills so many columns."""
        self.wait_for(lambda screen: columns - 8 <= max(map(len, screen.splitlines())) <= columns,
                      f"a frame {columns} wide")


@pytest.fixture
def tmux(box):
    tmux = Tmux(box)
    yield tmux
    tmux("kill-server", status=None)
    wait_until(lambda: not processes(box), "the window's programs to end")


def test_copilots_screen_follows_a_resize_takes_ctrl_c_and_leaves_the_terminal_sane(
        box, runtime, network, install_agent, tmux):
    install_agent()
    network.provider()
    script = ('stty -g > before; "$@"; status=$?; stty -g > after;'
              'echo "ended with $status"; cat')
    tmux("new-session", "-d", "-x", "90", "-y", "40", "sh", "-c", script, "sh", PROGRAM, *box.flags)

    tmux.expect("trust")
    tmux.expect_width(90)
    tmux("resize-window", "-x", "140", "-y", "40")
    tmux.expect_width(140)

    tmux("send-keys", "Enter")
    tmux.wait_for(lambda screen: "trust" not in screen, "the question to go")
    tmux("send-keys", "never mind")
    tmux.expect("never mind")
    tmux("send-keys", "C-c")
    tmux.wait_for(lambda screen: "never mind" not in screen, "Ctrl-C to clear the line")
    tmux("send-keys", "say something")
    tmux.expect("say something")
    tmux("send-keys", "Enter")
    tmux.wait_for(lambda screen: DONE in screen and IDLE in screen, "the turn to end")

    # Not /exit: typed as a turn ends, it can stay in Copilot's queue for ever, sandbox or not.
    tmux("send-keys", "C-d")
    tmux.expect("ended with 0")
    assert box.read("after") == box.read("before")
    modes = tmux("display-message", "-p", "#{alternate_on} #{mouse_any_flag} #{cursor_flag}")
    assert modes == "0 0 1\n"


def test_a_terminal_that_the_image_does_not_know_is_usable_and_its_size_follows(box, runtime):
    script = ('tput clear >/dev/null && echo "usable"; trap "echo interrupted; exit 3" INT;'
              'while :; do stty size; sleep 0.1; done')
    terminal = box.terminal(*box.flags, "--exec", "sh", "-c", script,
                            env={"TERM": "xterm-of-the-future"})
    terminal.expect("usable")
    terminal.expect("24 100")
    terminal.resize(50, 132)
    terminal.expect("50 132")
    terminal.send("\x03")
    assert "interrupted" in terminal.wait(status=3).stdout
