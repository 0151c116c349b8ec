#include "util/socket.h"

#include "util/path.h"

#include <fcntl.h>
#include <sys/un.h>

static int close_on_exec(int fd)
{
    if (fd >= 0)
        (void)fcntl(fd, F_SETFD, FD_CLOEXEC);
    return fd;
}

int ch_pipe(int ends[2], ch_error *err)
{
    if (pipe(ends) < 0)
        return ch_fail_errno(err, "cannot make a pipe");
    close_on_exec(ends[0]);
    close_on_exec(ends[1]);
    return 0;
}

int ch_socket_pair(int type, int ends[2], ch_error *err)
{
    if (socketpair(AF_UNIX, type, 0, ends) < 0)
        return ch_fail_errno(err, "cannot make a socket pair");
    close_on_exec(ends[0]);
    close_on_exec(ends[1]);
    return 0;
}

int ch_set_blocking(int fd, bool blocking)
{
    int flags = fcntl(fd, F_GETFL);
    return flags < 0 ? -1 : fcntl(fd, F_SETFL, blocking ? flags & ~O_NONBLOCK : flags | O_NONBLOCK);
}

/* Listens at the path if `serve` is set, and otherwise connects to it. */
static int reach_name(int fd, const char *name, bool serve)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (strlen(name) >= sizeof address.sun_path) {
        errno = ENAMETOOLONG;
        return -1;
    }
    memcpy(address.sun_path, name, strlen(name) + 1);
    if (!serve)
        return connect(fd, (struct sockaddr *)&address, sizeof address);
    return bind(fd, (struct sockaddr *)&address, sizeof address) < 0 ? -1 : listen(fd, SOMAXCONN);
}

/* A socket's address holds about 100 bytes, so a longer path is reached from its own folder. */
static int reach(int fd, const char *path, bool serve)
{
    if (reach_name(fd, path, serve) == 0)
        return 0;
    if (errno != ENAMETOOLONG)
        return -1;
    CH_AUTO char *folder = ch_path_parent(path);
    CH_AUTO_FD int here = open(".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (here < 0 || chdir(folder) < 0)
        return -1;
    int result = reach_name(fd, ch_path_name(path), serve);
    return fchdir(here) < 0 ? -1 : result;
}

int ch_unix_listen(const char *path, ch_error *err)
{
    CH_AUTO_FD int fd = close_on_exec(socket(AF_UNIX, SOCK_STREAM, 0));
    if (fd < 0 || reach(fd, path, true) < 0)
        return ch_fail_errno(err, "cannot listen at %s", path);
    return ch_take_fd(&fd);
}

int ch_unix_connect(const char *path, ch_error *err)
{
    CH_AUTO_FD int fd = close_on_exec(socket(AF_UNIX, SOCK_STREAM, 0));
    if (fd < 0 || reach(fd, path, false) < 0)
        return ch_fail_errno(err, "cannot connect to %s", path);
    return ch_take_fd(&fd);
}

union rights {
    struct cmsghdr header;
    char space[CMSG_SPACE(sizeof(int))];
};

ssize_t ch_send_with_fd(int channel, const void *bytes, size_t length, int fd)
{
    struct iovec part = {.iov_base = (void *)bytes, .iov_len = length};
    struct msghdr message = {.msg_iov = &part, .msg_iovlen = 1};
    union rights rights = {.space = {0}};
    if (fd >= 0) {
        message.msg_control = &rights;
        message.msg_controllen = sizeof rights.space;
        rights.header.cmsg_level = SOL_SOCKET;
        rights.header.cmsg_type = SCM_RIGHTS;
        rights.header.cmsg_len = CMSG_LEN(sizeof fd);
        memcpy(CMSG_DATA(&rights.header), &fd, sizeof fd);
    }
    return sendmsg(channel, &message, MSG_NOSIGNAL);
}

ssize_t ch_receive_with_fd(int channel, void *bytes, size_t length, int *fd)
{
    struct iovec part = {.iov_base = bytes, .iov_len = length};
    union rights rights = {.space = {0}};
    /* Room for exactly one, so that the kernel drops any more that a peer sends. */
    struct msghdr message = {.msg_iov = &part,
                             .msg_iovlen = 1,
                             .msg_control = &rights,
                             .msg_controllen = CMSG_LEN(sizeof *fd)};
    *fd = -1;
    ssize_t got = recvmsg(channel, &message, 0);
    if (got >= 0 && rights.header.cmsg_level == SOL_SOCKET &&
        rights.header.cmsg_type == SCM_RIGHTS && rights.header.cmsg_len == CMSG_LEN(sizeof *fd)) {
        memcpy(fd, CMSG_DATA(&rights.header), sizeof *fd);
        close_on_exec(*fd);
    }
    return got;
}
