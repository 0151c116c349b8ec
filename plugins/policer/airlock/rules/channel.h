/* The messages between the proxy and the plugin in the monitor, --allow-host or --watch-airlock.
 * They go over Unix sockets. */
#ifndef AIRLOCK_CHANNEL_H
#define AIRLOCK_CHANNEL_H

#include "common/json/json.h"

/* The proxy's descriptors. */
enum {
    PROXY_CHANNEL_FD = 3,
    PROXY_ADMIN_FD, /* listens for --allow-host and --watch-airlock */
};

enum {
    WATCH_WAIT_SECONDS = 30 /* for an answer about a new host */
};

/* The proxy writes these into the folder that is its one argument. */
#define TRUST_BUNDLE "ca.pem"
#define TRUST_STORE "truststore.jks"
#define TRUST_STORE_PASSWORD "changeit"

typedef enum message_type {
    /* To the proxy. */
    MESSAGE_SETUP,   /* the rules, secrets and switches, with the log's descriptor */
    MESSAGE_LISTEN,  /* a gate's socket, and its "destination" if it has only one */
    MESSAGE_REACHED, /* a socket, or "failure", or neither if no container has the name */
    MESSAGE_ALLOW,   /* "project" and "allowed_rules" */
    /* From the proxy. */
    MESSAGE_READY,   /* to SETUP, ALLOW and the like, with a "failure" if there was one */
    MESSAGE_REACH,   /* "host" and "port", on the engine's network */
    MESSAGE_BLOCKED, /* "text", and the "fix" if --allow-host is one */
    /* A running proxy may be older than the command that talks to it, so new types go last. */
    MESSAGE_WATCH,   /* to the proxy: "project", and whether this watcher "answers" questions */
    MESSAGE_TRAFFIC, /* to a watcher: a line of the log, with "place", and "ask" for a new host */
    MESSAGE_DECLINE, /* to the proxy: "project", and a "place" whose requests are not to wait */
    MESSAGE_FORGET,  /* to the proxy: the blocks so far have been shown; it answers READY */
} message_type;

typedef struct message {
    message_type type;
    json_document document;
    char *text;
    int fd; /* or -1 */
} message;

#define AUTO_MESSAGE(name) CH_CLEANUP(message_free) message name = {.fd = -1}

/* These block. `body` may be NULL, and `fd` -1. */
int message_send(int channel, message_type type, const cJSON *body, int fd, ch_error *err);
/* Gives 1, or 0 if the other side has closed, or -1. */
int message_receive(int channel, message *received, ch_error *err);
/* Sets the timeout for sending and receiving. */
void channel_set_timeout(int channel, int seconds);
void message_free(message *received);

#endif
