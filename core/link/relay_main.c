/*
 * stream-relay: reads the bytes that a sandbox sends over the engine's stream, so that the launcher
 * need not. Standard input is the launcher, standard output is the stream, and the current folder
 * holds a socket for each gate, named by its id.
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
