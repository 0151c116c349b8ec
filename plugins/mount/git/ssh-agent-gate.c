/* ssh-agent-gate SOCKET is a filtering proxy for the SSH agent at SOCKET. Its standard input is a
 * listening socket. A client may list the keys and ask for signatures. It may not add or remove
 * keys, lock the agent, or name a smart card's library, which the agent would load. */
#include "util/file.h"
#include "util/socket.h"

#include <arpa/inet.h>
#include <signal.h>
#include <sys/wait.h>

enum {
    MESSAGE_LIMIT = 256 << 10, /* the same limit as OpenSSH's */
    CLIENT_LIMIT = 64,
    /* Message numbers of the SSH agent protocol. */
    REPLY_FAILURE = 5,
    REQUEST_IDENTITIES = 11,
    REQUEST_SIGN = 13,
    REQUEST_EXTENSION = 27,
};

typedef struct message {
    uint32_t wire_length;
    unsigned char body[MESSAGE_LIMIT];
} message;

static bool read_exactly(int fd, void *bytes, size_t length)
{
    return recv(fd, bytes, length, MSG_WAITALL) == (ssize_t)length;
}

static bool receive(int fd, message *into)
{
    if (!read_exactly(fd, &into->wire_length, sizeof into->wire_length))
        return false;
    uint32_t length = ntohl(into->wire_length);
    return length > 0 && length <= MESSAGE_LIMIT && read_exactly(fd, into->body, length);
}

static bool transmit(int fd, const message *from)
{
    return ch_write_all(fd, from, sizeof from->wire_length + ntohl(from->wire_length)) == 0;
}

static bool is_allowed(const message *request)
{
    /* Keys that are limited to certain hosts need this extension. The first four bytes are the
     * length of its name. */
    static const char bind[] = "\0\0\0\x18session-bind@openssh.com";
    if (request->body[0] == REQUEST_EXTENSION)
        return ntohl(request->wire_length) >= sizeof bind &&
               memcmp(request->body + 1, bind, sizeof bind - 1) == 0;
    return request->body[0] == REQUEST_IDENTITIES || request->body[0] == REQUEST_SIGN;
}

static void serve(int client, const char *path)
{
    static message buffer;
    ch_error ignored;
    CH_AUTO_FD int agent = ch_unix_connect(path, &ignored);
    if (agent < 0 || ch_set_blocking(agent, true) < 0 || ch_set_blocking(client, true) < 0)
        return;
    while (receive(client, &buffer)) {
        if (!is_allowed(&buffer)) {
            buffer.wire_length = htonl(1);
            buffer.body[0] = REPLY_FAILURE;
        } else if (!transmit(agent, &buffer) || !receive(agent, &buffer)) {
            return;
        }
        if (!transmit(client, &buffer))
            return;
    }
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        (void)fputs("ssh-agent-gate is started by copilot_here --ssh-agent\n", stderr);
        return 2;
    }
    (void)signal(SIGPIPE, SIG_IGN);
    (void)ch_set_blocking(STDIN_FILENO, true);
    for (int clients = 0;;) {
        CH_AUTO_FD int client = accept(STDIN_FILENO, NULL, NULL);
        if (client < 0 && errno != EINTR && errno != ECONNABORTED)
            return 1;
        while (waitpid(-1, NULL, WNOHANG) > 0)
            clients--;
        pid_t child = client >= 0 && clients < CLIENT_LIMIT ? fork() : -1;
        if (child == 0) {
            close(STDIN_FILENO);
            serve(client, argv[1]);
            _exit(0);
        }
        clients += child > 0;
    }
}
