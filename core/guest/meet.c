/* Connects the guest with its relay, a second process in the same sandbox. They use an abstract
 * Unix socket, since no folder is sure to be writable. */
#include "guest.h"

#include "util/tcp.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

enum {
    WAIT_LIMIT_MS = 60000, /* after this, the monitor is assumed to have died */
    RETRY_MS = 2,
};

static struct sockaddr_un address_of(const char *id)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    (void)snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "copilot_here-%s", id);
    return address;
}

static int new_socket(void)
{
    return socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

/* Other containers may share our network namespace, and so our abstract sockets. A process in
 * another PID namespace shows here with a PID of 0. */
static bool is_from_this_sandbox(int link)
{
    struct ucred peer;
    socklen_t length = sizeof peer;
    return getsockopt(link, SOL_SOCKET, SO_PEERCRED, &peer, &length) == 0 && peer.pid > 0 &&
           peer.uid == getuid();
}

int guest_await_relay(const char *id)
{
    struct sockaddr_un address = address_of(id);
    CH_AUTO_FD int listener = new_socket();
    if (listener < 0 || bind(listener, (struct sockaddr *)&address, sizeof address) < 0 ||
        listen(listener, 1) < 0)
        return -1;
    int64_t deadline = ch_now_ms() + WAIT_LIMIT_MS;
    for (int64_t left; (left = deadline - ch_now_ms()) > 0;) {
        (void)poll(&(struct pollfd){.fd = listener, .events = POLLIN}, 1, (int)left);
        CH_AUTO_FD int link = ch_accept(listener);
        if (link >= 0 && is_from_this_sandbox(link))
            return ch_take_fd(&link);
    }
    errno = ETIMEDOUT;
    return -1;
}

int guest_call_from_relay(const char *id)
{
    struct sockaddr_un address = address_of(id);
    for (int64_t deadline = ch_now_ms() + WAIT_LIMIT_MS; ch_now_ms() < deadline;) {
        CH_AUTO_FD int link = new_socket();
        if (link >= 0 && connect(link, (struct sockaddr *)&address, sizeof address) == 0 &&
            is_from_this_sandbox(link))
            return ch_take_fd(&link);
        (void)poll(NULL, 0, RETRY_MS);
    }
    errno = ETIMEDOUT;
    return -1;
}
