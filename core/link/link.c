/* Opens and closes the link, and carries its orders and answers. */
#include "private.h"

#include "util/file.h"
#include "util/path.h"
#include "util/socket.h"
#include "util/spawn.h"
#include "util/tcp.h"
#include "util/text.h"

#include <poll.h>
#include <signal.h>

enum {
    GUEST_SIZE_LIMIT = 64 << 20,
    STREAM_BUFFER = 1 << 20,
};

static int find_guest(struct link *link, const struct link_setup *setup, ch_error *err)
{
    const char *architecture = setup->architecture ? setup->architecture : HOST_ARCH;
    link->program = ch_format("%s/guest-%s", setup->libexec, architecture);
    if (access(link->program, X_OK) == 0)
        return 0;
    ch_error_from_errno(err, "cannot use %s", link->program);
    if (ch_equal(architecture, HOST_ARCH))
        return ch_fail_adding(err, "; install copilot_here again");
    return ch_fail_adding(err, "; the engine runs on %s, so build with OTHER_GUEST_CC set",
                          architecture);
}

static int add_session_info(const ch_place *place, ch_error *err)
{
    CH_AUTO char *bin = ch_path_join(place->share, "bin");
    CH_AUTO char *path = ch_path_join(bin, "session-info");
    if (ch_make_folders(bin, 0755, err) < 0)
        return -1;
    return symlink(CH_SANDBOX_GUEST, path) < 0 ? ch_fail_errno(err, "cannot make %s", path) : 0;
}

/* Copies the guest program into the share folder. An engine's virtual machine may see only the
 * user's home, and copilot_here is seldom installed there. */
static int copy_guest(struct link *link, ch_error *err)
{
    CH_AUTO char *program = CH_TAKE(link->program);
    CH_AUTO_STRBUF ch_strbuf bytes = {0};
    if (ch_read_file(program, GUEST_SIZE_LIMIT, &bytes, err) < 0)
        return -1;
    return ch_write_below(link->place->share, ch_path_name(CH_SANDBOX_GUEST), bytes.data,
                          bytes.length, 0755, false, err);
}

/* Creates a socket pair. Only `ours` is made non-blocking. */
static int make_pair(int *ours, int *other, ch_error *err)
{
    int ends[2];
    if (ch_socket_pair(SOCK_STREAM, ends, err) < 0)
        return -1;
    for (int i = 0; i < 2; i++) /* only for speed */
        (void)setsockopt(ends[i], SOL_SOCKET, SO_SNDBUF, &(int){STREAM_BUFFER}, sizeof(int));
    *ours = ends[0];
    *other = ends[1];
    return ch_set_blocking(*ours, false) < 0 ? ch_fail_errno(err, "cannot set up a socket") : 0;
}

static int open_stream(struct link *link, const char *libexec, ch_error *err)
{
    CH_AUTO_FD int orders = -1;
    CH_AUTO_FD int stream = -1;
    CH_AUTO char *program = ch_path_join(libexec, "stream-relay");
    link->gates = ch_path_join(link->place->folder, "gates");
    ch_strvec_push(&link->guest_argv, CH_SANDBOX_GUEST, "await", link->place->id);
    ch_strvec_push(&link->relay_argv, CH_SANDBOX_GUEST, "relay", link->place->id);
    if (copy_guest(link, err) < 0 || ch_make_folders(link->gates, 0700, err) < 0 ||
        make_pair(&link->fd, &orders, err) < 0 || make_pair(&stream, &link->stream_fd, err) < 0)
        return -1;
    ch_process relay = {.argv = CH_LIST(program),
                        .clear_env = true,
                        .folder = link->gates,
                        .in = CH_FD(orders),
                        .out = CH_FD(stream),
                        .err = CH_FD(STDERR_FILENO),
                        .own_session = true};
    return ch_spawn(&relay, &link->relay, err);
}

static int open_socket(struct link *link, ch_error *err)
{
    CH_AUTO char *path = ch_path_join(link->place->share, WIRE_SOCKET);
    ch_strvec_push(&link->guest_argv, CH_SANDBOX_GUEST, "run");
    link->listener = ch_unix_listen(path, err);
    if (link->listener < 0)
        return -1;
    if (ch_set_blocking(link->listener, false) < 0)
        return ch_fail_errno(err, "cannot set up %s", path);
    return 0;
}

int link_open(const struct link_setup *setup, struct link **link, ch_error *err)
{
    struct link *made = ch_alloc(sizeof *made);
    *made = (struct link){
        .place = setup->place, .stream = setup->stream, .listener = -1, .fd = -1, .stream_fd = -1};
    if (find_guest(made, setup, err) < 0 || add_session_info(setup->place, err) < 0 ||
        (setup->stream ? open_stream(made, setup->libexec, err) : open_socket(made, err)) < 0) {
        link_close(made);
        return -1;
    }
    *link = made;
    return 0;
}

const char *link_guest_program(const struct link *link)
{
    return link->program;
}

const char *const *link_guest_argv(const struct link *link)
{
    return ch_strvec_list(&link->guest_argv);
}

int link_stream_end(struct link *link, const char *const **argv, int *fd, ch_error *err)
{
    if (link->stream_fd < 0)
        return ch_fail(err, "this sandbox has no stream to start");
    *argv = ch_strvec_list(&link->relay_argv);
    *fd = ch_take_fd(&link->stream_fd);
    return 0;
}

int link_descriptor(const struct link *link)
{
    return link->listener >= 0 ? link->listener : link->fd;
}

pid_t link_guest_pid(const struct link *link)
{
    return link->guest;
}

/* Accepts one connection and removes the socket. The guest connects before anything else runs in
 * the sandbox, and no other process may connect after it. */
static void accept_guest(struct link *link)
{
    link->fd = ch_accept(link->listener);
    if (link->fd < 0)
        return;
    CH_AUTO char *path = ch_path_join(link->place->share, WIRE_SOCKET);
    ch_close(&link->listener);
    (void)unlink(path);
#ifdef __linux__
    struct ucred peer;
    if (getsockopt(link->fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0)
        link->guest = peer.pid;
#endif
}

/* Makes the link read as closed from now on, at both ends. Keeps errno. */
static int give_up(struct link *link)
{
    int cause = errno;
    (void)shutdown(link->fd, SHUT_RDWR);
    link->state = LINK_CLOSED;
    errno = cause;
    return -1;
}

static int take_message(struct link *link, ch_error *err)
{
    struct wire_header header;
    CH_AUTO_FD int unwanted = -1;
    int got = wire_receive(link->fd, 0, &header, NULL, &unwanted);
    if (got > 0 && link->state == LINK_WAITING && header.type == WIRE_HELLO &&
        header.number == WIRE_MAGIC) {
        link->state = LINK_UP;
        return 0;
    }
    give_up(link);
    if (got == 0)
        return 0;
    return ch_fail(err, "the %s to the sandbox carried an invalid message, so it was closed",
                   link->stream ? "engine's stream" : "link");
}

int link_receive(struct link *link, enum link_state *state, ch_error *err)
{
    if (link->listener >= 0)
        accept_guest(link);
    struct pollfd wait = {.fd = link->fd, .events = POLLIN};
    int result = link->state != LINK_CLOSED && poll(&wait, 1, 0) > 0 ? take_message(link, err) : 0;
    *state = link->state;
    return result;
}

uint32_t link_new_id(struct link *link)
{
    return link->last_id += 2;
}

int link_tell(struct link *link, const struct wire_header *order, const void *bytes, int fd)
{
    errno = ENOTCONN;
    if (link->state != LINK_UP)
        return -1;
    return wire_send(link->fd, order, bytes, fd) < 0 ? give_up(link) : 0;
}

int link_ask(struct link *link, const struct wire_header *order, const void *bytes, int *fd)
{
    struct wire_header answer;
    CH_AUTO_FD int passed = -1;
    if (link_tell(link, order, bytes, -1) < 0)
        return -1;
    int got = wire_receive(link->fd, 0, &answer, NULL, &passed);
    if (got >= 0)
        errno = got ? EPROTO : ENOTCONN;
    if (got <= 0 || answer.type != WIRE_ANSWER || answer.id != order->id)
        return give_up(link);
    errno = wire_to_errno(answer.number);
    if (errno)
        return -1;
    if (fd)
        *fd = ch_take_fd(&passed);
    return 0;
}

void link_close(struct link *link)
{
    if (!link)
        return;
    ch_close(&link->listener);
    ch_close(&link->fd);
    ch_close(&link->stream_fd);
    if (link->relay > 0) {
        kill(link->relay, SIGKILL);
        ch_wait(link->relay);
    }
    free(link->program);
    free(link->gates);
    ch_strvec_free(&link->guest_argv);
    ch_strvec_free(&link->relay_argv);
    ch_strvec_free(&link->gate_paths);
    free(link);
}
