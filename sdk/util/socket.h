/* Unix sockets and pipes, all close-on-exec. */
#ifndef CH_UTIL_SOCKET_H
#define CH_UTIL_SOCKET_H

#include "util/base.h"

#include <sys/socket.h>

int ch_pipe(int ends[2], ch_error *err);
int ch_socket_pair(int type, int ends[2], ch_error *err);
int ch_set_blocking(int fd, bool blocking);

/* Stream sockets at a path of any length. They give the descriptor, or -1. A long path changes
 * the current folder for a moment, so keep them from other threads. */
int ch_unix_listen(const char *path, ch_error *err);
int ch_unix_connect(const char *path, ch_error *err);

/* Like send() and recv(), with a descriptor beside the bytes; -1 is none. They set errno only. */
ssize_t ch_send_with_fd(int channel, const void *bytes, size_t length, int fd);
ssize_t ch_receive_with_fd(int channel, void *bytes, size_t length, int *fd);

#endif
