/*
 * The launcher's side of its link to the guest. The guest shares the agent's UID, so the link is
 * accepted once, carries our orders, and grants no request. Every wait on it is bounded.
 */
#ifndef CH_CORE_LINK_H
#define CH_CORE_LINK_H

#include "../guest/wire.h"

struct link;

struct link_setup {
    const ch_place *place; /* its folders exist */
    const char *libexec;
    const char *architecture; /* of the engine's kernel */
    bool stream;              /* no Unix socket crosses the wall: use one of the engine's streams */
};

struct link_command {
    const char *const *argv; /* none: a shell */
    const char *folder;
    const ch_variable *variables; /* applied to the image's environment; those that join go last */
    size_t variable_count;
    int sockets[WIRE_SOCKET_COUNT]; /* non-blocking, or -1; the caller closes them */
    bool main;                      /* the sandbox ends with it */
    bool terminal;
    uint32_t size; /* of the terminal, as in WIRE_RESIZE */
};

/* Puts the guest's files in the place's share folder, and gets ready for it to call. */
int link_open(const struct link_setup *setup, struct link **link, ch_error *err);
/* The guest on the host, to be mounted at CH_SANDBOX_GUEST; NULL if the share folder holds it. */
const char *link_guest_program(const struct link *link);
/* The sandbox's first process. */
const char *const *link_guest_argv(const struct link *link);

/* With `stream`: what the runtime must run in the sandbox once it is launched, and a descriptor for
 * that program's standard input and output, which the caller closes. */
int link_stream_end(struct link *link, const char *const **argv, int *fd, ch_error *err);

/* Readable when link_receive() has work. Ask again after each call. */
int link_descriptor(const struct link *link);
enum link_state {
    LINK_WAITING,
    LINK_UP,
    LINK_CLOSED
};
/* Takes in what has arrived, without blocking. Fails if the peer breaks the protocol.
 * LINK_CLOSED: the guest has gone, or the stream has. */
int link_receive(struct link *link, enum link_state *state, ch_error *err);

/* The rest needs LINK_UP. See the functions of these names in ch_host. */
pid_t link_guest_pid(const struct link *link);
/* Fails unless the sandbox sees, at the mount's target, the folder that we see at its source. */
int link_check_mount(struct link *link, const ch_mount *mount, ch_error *err);
int link_listen(struct link *link, const ch_gate *gate, int *fd, ch_error *err);
int link_dial(struct link *link, const char *address, uint32_t port, int *fd, ch_error *err);
/* The command's exit code is 126 or 127 if it cannot run, and 128 plus a signal that ends it. */
int link_run(struct link *link, const struct link_command *command, ch_error *err);
/* Whether every process that the commands started has ended. */
bool link_is_idle(struct link *link);

/* Closes the link, at which the guest stops the sandbox, and frees it. NULL is fine. */
void link_close(struct link *link);

#endif
