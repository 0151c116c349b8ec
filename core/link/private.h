/* What the files of the link share. */
#ifndef CH_CORE_LINK_PRIVATE_H
#define CH_CORE_LINK_PRIVATE_H

#include "../guest/wire.h"
#include "link.h"

#include "util/strvec.h"

struct link {
    const ch_place *place;
    bool stream;
    enum link_state state;
    int listener;  /* open until the guest has connected */
    int fd;        /* to the guest, or to our relay */
    int stream_fd; /* the engine's end of the stream, until it is handed over */
    pid_t guest;
    pid_t relay;
    uint32_t last_id;
    char *program;
    char *gates; /* with a stream: the folder of the gates' sockets on the host */
    ch_strvec guest_argv, relay_argv;
    ch_strvec gate_paths; /* the paths of the gates opened so far; see gate_id() */
};

/* Returns a new id for an order or a channel. Ours are even, and the guest's are odd. */
uint32_t link_new_id(struct link *link);
/* Sends an order, with the descriptor `fd` unless that is -1. This function and the next return -1
 * with errno set on failure. */
int link_tell(struct link *link, const struct wire_header *order, const void *bytes, int fd);
/* Sends an order and waits for its answer, which may carry a descriptor. */
int link_ask(struct link *link, const struct wire_header *order, const void *bytes, int *fd);

#endif
