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
    /* A client may be stopped in the middle of a request or an answer, and the guards must go on.
     */
    ch_strbuf received, unsent;
    int sockets[STDERR_FILENO + 1]; /* for the streams of the command that it will start */
    struct job *job;                /* the one that it started, or is attached to */
    bool unanswered;                /* it has not yet sent PROTOCOL_SEEN */
    uint64_t reported_total;        /* of the job's log */
    /* A runtime's process that relays the terminal, which no longer signals it itself; or NULL. */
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
/* Sends more of a long answer. Tells the client if its job has stopped, or has written to its log.
 */
void connection_report(struct connection *connection);

#endif
