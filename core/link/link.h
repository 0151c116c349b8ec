/*
 * The monitor's side of the link, its connection to the guest. The guest has the agent's UID and so
 * is not trusted: we accept one connection only, send orders over it, and serve no requests from
 * it. Every wait on it has a time limit.
 */
#ifndef CH_CORE_LINK_H
#define CH_CORE_LINK_H

#include "../guest/wire.h"

struct link;

struct link_setup {
    const ch_place *place; /* its folders exist */
    const char *libexec;
    const char *architecture; /* of the engine's kernel */
    /* Use an engine's stream, since a Unix socket cannot reach into the sandbox. */
    bool stream;
};

struct link_command {
    const char *const *argv; /* if empty, a shell is run */
    const char *folder;
    /* Applied to the image's environment; those that prepend or append go last. */
    const ch_variable *variables;
    size_t variable_count;
    int sockets[WIRE_SOCKET_COUNT]; /* non-blocking, or -1; the caller closes them */
    bool main;                      /* the sandbox ends when this command does */
    bool terminal;
    uint32_t size; /* of the terminal, as in WIRE_RESIZE */
};

/* Puts the guest's files in the place's share folder, and gets ready for the guest to connect. */
int link_open(const struct link_setup *setup, struct link **link, ch_error *err);
/* The host path of the guest program, to be mounted at CH_SANDBOX_GUEST. It is NULL if the program
 * was copied into the share folder instead. */
const char *link_guest_program(const struct link *link);
/* The command line of the sandbox's first process. */
const char *const *link_guest_argv(const struct link *link);

/* With `stream`: what the runtime must run in the sandbox once it is launched, and a descriptor for
 * that program's standard input and output, which the caller closes. */
int link_stream_end(struct link *link, const char *const **argv, int *fd, ch_error *err);

/* The descriptor to poll before link_receive(). It may change after each call of that. */
int link_descriptor(const struct link *link);
enum link_state {
    LINK_WAITING,
    LINK_UP,
    LINK_CLOSED
};
/* Takes in what has arrived, without blocking. Fails if the peer breaks the protocol.
 * LINK_CLOSED: the guest has gone, or the stream has. */
int link_receive(struct link *link, enum link_state *state, ch_error *err);

/* The functions below need the state LINK_UP. ch_host documents those that plugins can call. */
pid_t link_guest_pid(const struct link *link);
/* Fails unless the sandbox sees, at the mount's target, the folder that we see at its source. */
int link_check_mount(struct link *link, const ch_mount *mount, ch_error *err);
int link_listen(struct link *link, const ch_gate *gate, int *fd, ch_error *err);
int link_dial(struct link *link, const char *address, uint32_t port, int *fd, ch_error *err);
/* The command's exit code is 126 or 127 if it cannot run, and 128 plus a signal that ends it. */
int link_run(struct link *link, const struct link_command *command, ch_error *err);
/* Whether every process that the commands started has ended. */
bool link_is_idle(struct link *link);

/* Closes and frees the link, which makes the guest stop the sandbox. `link` may be NULL. */
void link_close(struct link *link);

#endif
