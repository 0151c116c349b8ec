/* ports-relay copies bytes both ways between pairs of sockets. The monitor passes each pair over
 * standard input, the sandbox's socket first. When standard input closes, the sandbox has ended,
 * and the relay has LAST_BYTES_MS to deliver what is left. */
#include "util/confine.h"
#include "util/copier.h"
#include "util/socket.h"
#include "util/tcp.h"

enum {
    PAIR_LIMIT = 2048,
    LAST_BYTES_MS = 2000,
};

/* Receives one pair of sockets. If `limit` pairs are open already, it closes the new one. */
static void receive_pair(ch_copier *copier, size_t limit)
{
    int pair[2] = {-1, -1};
    for (int i = 0; i < 2; i++)
        if (ch_receive_with_fd(STDIN_FILENO, &(char){0}, 1, &pair[i]) <= 0)
            copier->draining = true;
    CH_AUTO_FD int inside = pair[0], outside = pair[1];
    if (inside >= 0 && outside >= 0 && copier->count < limit)
        ch_copier_add(copier, ch_take_fd(&inside), ch_take_fd(&outside), NULL);
}

static void poll_once(ch_copier *copier, size_t limit, struct pollfd *waits, int milliseconds)
{
    waits[0] = (struct pollfd){.fd = copier->draining ? -1 : STDIN_FILENO, .events = POLLIN};
    ch_copier_waits(copier, waits + 1);
    (void)poll(waits, (nfds_t)(1 + 2 * copier->count), milliseconds);
    ch_copier_serve(copier, waits + 1);
    if (waits[0].revents)
        receive_pair(copier, limit);
}

int main(void)
{
    ch_error err;
    size_t limit = ch_room_for_sockets(2 * (size_t)PAIR_LIMIT) / 2;
    if (ch_confine(&(ch_confinement){0}, &err) < 0) {
        (void)fprintf(stderr, "copilot_here: the relay for ports: %s\n", err.message);
        return 1;
    }
    CH_AUTO struct pollfd *waits = ch_resize(NULL, 2 * limit + 1, sizeof *waits);
    CH_CLEANUP(ch_copier_free) ch_copier copier = {0};
    while (!copier.draining)
        poll_once(&copier, limit, waits, -1);
    int64_t deadline = ch_now_ms() + LAST_BYTES_MS;
    /* The first poll does not wait, so that it closes the pairs that have nothing left to send. */
    for (int64_t left = 0; copier.count && left >= 0; left = deadline - ch_now_ms())
        poll_once(&copier, limit, waits, (int)left);
    return 0;
}
