/*
 * A command's standard streams. The host gives sockets, and the command gets a terminal or pipes
 * that are made here, so nothing in the sandbox ever holds one of the user's own descriptors.
 */
#ifndef CH_GUEST_STREAMS_H
#define CH_GUEST_STREAMS_H

#include "pump.h"
#include "wire.h"

enum {
    STREAM_COUNT = 3
};

struct streams {
    int commands_ends[STREAM_COUNT]; /* -1 where the command inherits the guest's own stream */
    int terminal;                    /* the master side, or -1 */
    struct pump pumps[STREAM_COUNT];
};

/* Takes over the sockets, of which any may be -1. With a terminal, errors that have no socket of
 * their own go to it too; without one they share the output's pipe. Sets errno only. */
int streams_open(struct streams *streams, const int sockets[STREAM_COUNT], bool terminal);
/* In the command's process: makes them its standard streams. */
int streams_install(const struct streams *streams);
/* `size` is as in WIRE_RESIZE. */
void streams_resize(const struct streams *streams, uint32_t size);
/* Moves bytes on that stream, when pump_wait() of its pump has fired. */
void streams_step(struct streams *streams, int stream);
/* After the command has ended: passes on what it wrote, and closes the sockets. It gives up when
 * the host closes `control`. */
void streams_drain(struct streams *streams, int control);

#endif
