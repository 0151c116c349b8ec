/* The monitor's end of its connection to one client. */
#ifndef CH_CORE_CONNECTION_H
#define CH_CORE_CONNECTION_H

#include "job.h"
#include "protocol.h"

struct connection;
/* Serves a request. It may set `*result`. A failure goes to the client, and no further. */
typedef int connection_server(struct connection *connection, enum protocol_type type,
                              const cJSON *body, cJSON **result, ch_error *err);

struct connection {
    int fd; /* -1 once the client has gone */
    connection_server *serve;
    /* These buffer a partial request and a partial answer. A client may be suspended at any moment,
     * and the monitor must never block on it. */
    ch_strbuf received, unsent;
    int sockets[STDERR_FILENO + 1]; /* for the streams of the command that it will start */
    struct job *job;                /* the one that it started, or is attached to */
    bool unanswered;                /* it has not answered our last notice with PROTOCOL_SEEN */
    uint64_t reported_total;        /* the size of the job's log at that notice */
    /* The runtime's process, if that relays the user's terminal; else NULL. The terminal no longer
     * signals it, so the monitor forwards SIGWINCH to it. */
    const pid_t *terminal_relay;
};

/* Takes over the descriptor, and serves it from the loop. */
void connection_open(struct connection *connection, int fd, connection_server *serve);
void connection_close(struct connection *connection);
/* Starts the command that a PROTOCOL_RUN asks for, once the caller has filled in its words, folder
 * and variables. */
int connection_start_job(struct connection *connection, struct link *link,
                         struct link_command *command, const cJSON *body, const char *log_path,
                         ch_error *err);
/* Sends more of a long answer. Tells the client if its job has stopped, or has written to its
 * log. */
void connection_report(struct connection *connection);

#endif
