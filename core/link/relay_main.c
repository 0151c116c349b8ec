/*
 * stream-relay: reads the bytes that a sandbox sends over the engine's stream, so that the launcher
 * need not. Standard input is the launcher, standard output is the stream, and the current folder
 * holds a socket for each gate, named by its id.
 */
#include "relay.h"

#include "common/confine/confine.h"
#include "util/socket.h"
#include "util/tcp.h"

#include <signal.h>
#include <sys/un.h>

static int call_gate(uint32_t gate)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    (void)snprintf(address.sun_path, sizeof address.sun_path, "%u", gate);
    CH_AUTO_FD int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    if (fd < 0 || ch_set_blocking(fd, false) < 0 ||
        connect(fd, (struct sockaddr *)&address, sizeof address) < 0)
        return -1;
    return ch_take_fd(&fd);
}

int main(void)
{
    ch_error err;
    (void)signal(SIGPIPE, SIG_IGN);
    (void)ch_set_blocking(STDIN_FILENO, false);
    (void)ch_room_for_sockets(MUX_CHANNEL_LIMIT);
    if (confine(&(confinement){0}, &err) < 0) {
        (void)fprintf(stderr, "copilot_here: the stream's relay: %s\n", err.message);
        return 1;
    }
    return relay_run(STDIN_FILENO, STDOUT_FILENO, STDOUT_FILENO, call_gate) == MUX_BROKEN;
}
