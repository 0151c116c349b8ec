/*
 * Many connections over one stream. Each is a channel, which joins a socket at this end to one at
 * the other. A side sends only what it has credit for, so the stream itself is always read, and a
 * connection that stalls holds up no other. Both relays use this, and neither trusts its peer.
 */
#ifndef CH_GUEST_MUX_H
#define CH_GUEST_MUX_H

#include "wire.h"

#include <poll.h>

enum {
    MUX_CHANNEL_LIMIT = 2048,
    MUX_DATA_LIMIT = 256 << 10,  /* in one frame */
    MUX_FIRST_WINDOW = 32 << 10, /* the credit that a channel starts with */
    MUX_WIDEST_WINDOW = 4 << 20,
    MUX_SPARE_WINDOW = 32 << 20, /* what all windows together may grow by */
};

/* A queue of bytes, which lie from `start` to `end`. */
struct mux_queue {
    char *data;
    size_t start, end, capacity;
};

struct mux_channel {
    uint32_t id;
    int fd;
    uint32_t credit; /* how many bytes we may still send */
    uint32_t window; /* the most bytes that the peer may have sent without new credit */
    uint32_t owed;   /* bytes written to the socket, for which we have not yet given credit */
    struct mux_queue undelivered;
    bool read_all;       /* we have read the socket to its end */
    bool peer_ended;     /* the peer will send no more data */
    bool wrote_all;      /* we have written everything, and shut the socket down for writing */
    bool peer_wrote_all; /* the peer has done the same with its socket */
    bool failed;         /* reading or writing the socket has failed */
};

struct mux;
/* Takes a frame that is not about an open channel. Gives -1 if it is not allowed. */
typedef int mux_handler(struct mux *mux, const struct wire_header *header, const char *bytes);

/* Fill in the first five fields. */
struct mux {
    int in, out;        /* the stream, non-blocking */
    size_t frame_limit; /* for frames that the handler takes */
    mux_handler *handler;
    void *owner;
    struct mux_queue received, unsent;
    struct mux_channel *channels;
    size_t count;
    size_t turn;    /* the channel that reads first */
    size_t widened; /* how much of MUX_SPARE_WINDOW is in use */
};

enum mux_state {
    MUX_BROKEN = -1, /* the peer broke the protocol */
    MUX_ENDED,
    MUX_RUNNING,
};

/* Makes a channel of a non-blocking socket, and owns it. If that is -1, or the channels are at
 * their limit, the peer is told to close. Fails if the id is in use. */
int mux_add(struct mux *mux, uint32_t id, int fd);
void mux_send(struct mux *mux, const struct wire_header *header, const void *bytes);
/* Waits for the stream, the channels and the caller's own descriptors, and moves what it can. */
enum mux_state mux_turn(struct mux *mux, struct pollfd *others, size_t other_count);
/* Whether every channel's data, up to its end, has been delivered at the other end. */
bool mux_is_drained(const struct mux *mux);
/* Closes the channels, but not the stream. */
void mux_free(struct mux *mux);

#endif
