/* Opens the sandbox's end of a gate: a listening port or Unix socket, or an outgoing connection. */
#include "guest.h"

#include "util/file.h"
#include "util/path.h"
#include "util/socket.h"
#include "util/tcp.h"

static int listen_at(const char *path)
{
    ch_error err;
    CH_AUTO char *folder = ch_path_parent(path);
    if (ch_make_folders(folder, 0755, &err) < 0)
        return -1;
    struct stat old;
    if (lstat(path, &old) == 0 && S_ISSOCK(old.st_mode))
        (void)unlink(path); /* left by a gate that was shut */
    CH_AUTO_FD int fd = ch_unix_listen(path, &err);
    return fd < 0 || ch_set_blocking(fd, false) < 0 ? -1 : ch_take_fd(&fd);
}

int guest_open_socket(const struct wire_header *order, const ch_strbuf *bytes)
{
    const char *text = bytes->length ? bytes->data : NULL;
    if (order->type == WIRE_DIAL)
        return ch_tcp_dial(text, (uint16_t)order->number);
    return text ? listen_at(text) : ch_tcp_listen((uint16_t)order->number);
}
