/*
 * stream-relay: parses the untrusted bytes that a sandbox sends over the engine's stream, so that
 * the monitor does not have to. Standard input is a socket to the monitor, standard output is the
 * stream, and both are used in both directions. The current folder holds a socket for each gate,
 * named by the gate's id.
 */
#include "relay.h"

#include "caller.h"
#include "util/confine.h"
#include "util/socket.h"
#include "util/tcp.h"

#include <signal.h>

int main(void)
{
    ch_error err;
    (void)signal(SIGPIPE, SIG_IGN);
    (void)ch_set_blocking(STDIN_FILENO, false);
    (void)ch_room_for_sockets(MUX_CHANNEL_LIMIT);
    if (ch_confine(&(ch_confinement){0}, &err) < 0 || caller_start(&err) < 0) {
        (void)fprintf(stderr, "copilot_here: the stream's relay: %s\n", err.message);
        return 1;
    }
    return relay_run(STDIN_FILENO, STDOUT_FILENO, STDOUT_FILENO, caller_call) == MUX_BROKEN;
}
