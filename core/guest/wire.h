/*
 * What the monitor and the guest say to each other: a header, then `length` bytes. Both come from
 * one build and run on little-endian machines, so the header is sent as it lies in memory.
 *
 * The monitor's messages to the guest are called orders. If both run on the same kernel, the
 * messages cross a Unix socket, and an answer may carry a descriptor. Otherwise a relay stands at
 * each end of one of the engine's streams, and the two add the frames of mux.h.
 */
#ifndef CH_GUEST_WIRE_H
#define CH_GUEST_WIRE_H

#include "util/strbuf.h"

#define WIRE_SOCKET "link" /* in the share folder */

enum {
    WIRE_MAGIC = 0x63680001,
    WIRE_ORDER_LIMIT = 4 << 20,
    WIRE_WAIT_MS = 30000,
    WIRE_GRACE_MS = 10000,    /* for a command to end, once it has been asked to */
    WIRE_COMMAND_LIMIT = 256, /* at once, in one sandbox */
};

enum wire_type {
    /* From the guest, with no bytes after them. */
    WIRE_HELLO = 1, /* number: WIRE_MAGIC */
    WIRE_ANSWER,    /* id: the order's; number: 0, or from wire_from_errno() */
    /* From the host's relay: the stream held something that is not allowed. */
    WIRE_BROKEN,
    /* Orders. The first three are answered, except a WIRE_DIAL that goes through the relays. */
    WIRE_LISTEN, /* number: a port; or else the bytes are a path */
    WIRE_DIAL,   /* number: a port; bytes: an address, or none for the loopback */
    WIRE_LOOK,   /* bytes: paths, each ending in NUL; does every one exist? */
    /* Not answered. number: the flags below; id: the terminal's size, as in WIRE_RESIZE;
     * bytes: fields, each an enum wire_field, text and a NUL. */
    WIRE_RUN,
    WIRE_STREAM,   /* not answered; brings a socket for the next WIRE_RUN; number: which one */
    WIRE_IS_IDLE,  /* answered; has every process that the commands started ended? */
    WIRE_OUTBOUND, /* answered; number: ch_outbound << 16 | port; bytes: destinations, with NULs */
    /* Between the relays; `id` is a channel. */
    WIRE_OPEN,      /* from the guest; number: the id of the WIRE_LISTEN */
    WIRE_DATA,      /* bytes: within the credit that was given */
    WIRE_CREDIT,    /* number: this many more bytes may be sent */
    WIRE_END,       /* the sender has no more data, and still takes some */
    WIRE_DELIVERED, /* all before the WIRE_END has been passed on */
    WIRE_CLOSE,     /* the sender has forgotten the channel */
    /* On a command's control socket, to its leader. */
    WIRE_SIGNAL,    /* number: from wire_from_signal() */
    WIRE_RESIZE,    /* number: rows << 16 | columns */
    WIRE_TERMINATE, /* end the command and all that it started, within WIRE_GRACE_MS */
    /* From the leader. */
    WIRE_STOPPED,
    WIRE_EXITED, /* number: the exit code */
};

/* A command's sockets are numbered as its standard streams are, and then comes this one. A stream
 * with no socket is the guest's own. */
enum {
    WIRE_CONTROL = 3,
    WIRE_SOCKET_COUNT,
};

enum {
    WIRE_RUN_MAIN = 1 << 0,     /* the sandbox ends with this command, and with its exit code */
    WIRE_RUN_TERMINAL = 1 << 1, /* the input and output are a terminal, which the guest makes */
};

enum wire_field {
    WIRE_ARGUMENT = 'a',
    WIRE_FOLDER = 'f',
    /* The byte is this plus the variable's ch_join. The text is NAME=VALUE, or NAME to unset it. */
    WIRE_VARIABLE = '0',
};

struct wire_header {
    uint32_t type;
    uint32_t id;
    uint32_t number;
    uint32_t length;
};

/* Signals and errors are numbered differently on macOS, so each is sent as its index in a fixed
 * list. Both functions give 0 for what their list lacks. */
uint32_t wire_from_signal(int number);
int wire_to_signal(uint32_t index);
/* An error that is not listed crosses as EIO. */
uint32_t wire_from_errno(int number);
int wire_to_errno(uint32_t index);

/* Two connected sockets, both non-blocking. */
int wire_socket_pair(int *one, int *other, ch_error *err);

/* These two take at most WIRE_WAIT_MS, and set errno only. A descriptor of -1 is none. */
int wire_send(int link, const struct wire_header *header, const void *bytes, int fd);
/* Gives 1, or 0 if the link is closed. More than `limit` bytes is EPROTO. */
int wire_receive(int link, size_t limit, struct wire_header *header, ch_strbuf *bytes, int *fd);

#endif
