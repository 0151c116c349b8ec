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
    int listener;  /* until the guest has called */
    int fd;        /* to the guest, or to our relay */
    int stream_fd; /* the engine's end of the stream, until it is handed over */
    pid_t guest;
    pid_t relay;
    uint32_t last_id;
    char *program;
    char *gates; /* with a stream: the folder of the gates' sockets on the host */
    ch_strvec guest_argv, relay_argv;
    ch_strvec gate_paths; /* with a stream: those that were opened, which gives each an id */
};

/* An id for an order or a channel. The guest's own are odd. */
uint32_t link_new_id(struct link *link);
/* These two set errno only. A descriptor of -1 is none. */
int link_tell(struct link *link, const struct wire_header *order, const void *bytes, int fd);
/* Gives an order and waits for its answer, which may bring a descriptor. */
int link_ask(struct link *link, const struct wire_header *order, const void *bytes, int *fd);

#endif
