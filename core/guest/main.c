/*
 * The guest: the static program that starts first in every sandbox. Its uses are:
 *
 * guest run            connects to the monitor's socket in the share folder, and takes its orders
 * guest await ID       the same, through a relay
 * guest relay ID       that relay, on one of the engine's streams
 * guest probe WORD...  prints the paths that exist and the programs that are on the PATH
 * guest call SOCKET    sends its input to a Unix socket, and prints the answer
 * session-info         describes the sandbox
 */
#include "guest.h"

#include "util/path.h"
#include "util/socket.h"
#include "util/text.h"

#include <sys/prctl.h>

int guest_fail(const char *format, ...)
{
    const char *cause = strerror(errno);
    va_list arguments;
    va_start(arguments, format);
    CH_AUTO char *what = ch_vformat(format, arguments);
    va_end(arguments);
    CH_AUTO char *shown = ch_printable(what, false);
    (void)fprintf(stderr, "copilot_here: %s: %s\n", shown, cause);
    return GUEST_FAILED;
}

static int run(void)
{
    ch_error err;
    int link = ch_unix_connect(CH_SANDBOX_SHARE "/" WIRE_SOCKET, &err);
    if (link >= 0 && ch_set_blocking(link, false) == 0)
        return guest_supervise(link, false);
    return guest_fail("the sandbox cannot reach copilot_here's socket (if the engine runs in a "
                      "virtual machine, set COPILOT_HERE_GATES=stream)");
}

static int await(const char *id)
{
    int link = guest_await_relay(id);
    return link < 0 ? guest_fail("copilot_here's stream did not reach the sandbox")
                    : guest_supervise(link, true);
}

static int relay(const char *id)
{
    int link = guest_call_from_relay(id);
    return link < 0 ? guest_fail("the stream cannot reach the sandbox's first process")
                    : guest_relay(link);
}

int main(int count, char **words)
{
    if (count > 0 && ch_equal(ch_path_name(words[0]), "session-info"))
        return guest_session_info();
    if (count > 1 && ch_equal(words[1], "probe"))
        return guest_probe(words + 2);
    if (count == 3 && ch_equal(words[1], "call"))
        return guest_call_socket(words[2]);
    /* The command runs with our UID. This keeps it from reading our memory or taking our
     * descriptors through ptrace or /proc. */
    if (prctl(PR_SET_DUMPABLE, 0) < 0)
        return guest_fail("cannot protect the sandbox's first process");
    if (count == 2 && ch_equal(words[1], "run"))
        return run();
    if (count == 3 && ch_equal(words[1], "await"))
        return await(words[2]);
    if (count == 3 && ch_equal(words[1], "relay"))
        return relay(words[2]);
    (void)fputs("This program is started by copilot_here, inside a sandbox.\n", stderr);
    return GUEST_FAILED;
}
