#include "util/tcp.h"

#include "util/socket.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/resource.h>

enum {
    REFUSAL_MS = 50 /* how long to wait for a closed loopback port to refuse a connection */
};

static const int on = 1;

static int prepared(int fd)
{
    if (fd >= 0 && (fcntl(fd, F_SETFD, FD_CLOEXEC) < 0 || ch_set_blocking(fd, false) < 0))
        ch_close(&fd);
    if (fd >= 0)
        (void)setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on); /* not for Unix sockets */
    return fd;
}

int ch_tcp_listen(uint16_t port)
{
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    CH_AUTO_FD int fd = prepared(socket(AF_INET, SOCK_STREAM, 0));
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) < 0 ||
        bind(fd, (struct sockaddr *)&address, sizeof address) < 0 || listen(fd, SOMAXCONN) < 0)
        return -1;
    return ch_take_fd(&fd);
}

static int start_connecting(const void *address, socklen_t length)
{
    CH_AUTO_FD int fd =
        prepared(socket(((const struct sockaddr *)address)->sa_family, SOCK_STREAM, 0));
    if (fd < 0 || (connect(fd, address, length) < 0 && errno != EINPROGRESS))
        return -1;
    return ch_take_fd(&fd);
}

static int dial_address(const char *address, uint16_t port)
{
    struct sockaddr_in four = {.sin_family = AF_INET, .sin_port = htons(port)};
    struct sockaddr_in6 six = {.sin6_family = AF_INET6, .sin6_port = htons(port)};
    if (inet_pton(AF_INET, address, &four.sin_addr) == 1)
        return start_connecting(&four, sizeof four);
    if (inet_pton(AF_INET6, address, &six.sin6_addr) == 1)
        return start_connecting(&six, sizeof six);
    errno = EINVAL;
    return -1;
}

static bool is_refused(int fd)
{
    struct pollfd wait = {.fd = fd, .events = POLLOUT};
    int cause = 0;
    socklen_t length = sizeof cause;
    return poll(&wait, 1, REFUSAL_MS) > 0 &&
           getsockopt(fd, SOL_SOCKET, SO_ERROR, &cause, &length) == 0 && cause != 0;
}

int ch_tcp_dial(const char *address, uint16_t port)
{
    if (address)
        return dial_address(address, port);
    static const char *const loopbacks[] = {"127.0.0.1", "::1", NULL};
    CH_EACH_STRING (loopback, loopbacks) {
        CH_AUTO_FD int fd = dial_address(loopback, port);
        if (fd >= 0 && !is_refused(fd))
            return ch_take_fd(&fd);
    }
    errno = ECONNREFUSED;
    return -1;
}

int ch_accept(int listener)
{
    return prepared(accept(listener, NULL, NULL));
}

size_t ch_room_for_sockets(size_t wanted)
{
    struct rlimit files = {0};
    (void)getrlimit(RLIMIT_NOFILE, &files);
    if (files.rlim_cur < 2 * wanted) {
        files.rlim_cur = files.rlim_max < 2 * wanted ? files.rlim_max : 2 * wanted;
        (void)setrlimit(RLIMIT_NOFILE, &files);
    }
    return files.rlim_cur / 2 < wanted ? files.rlim_cur / 2 : wanted;
}
