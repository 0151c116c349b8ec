/*
 * What the plugin and the broker's program say to each other. The program is started as
 * `docker-broker serve|clean FOLDER`, where FOLDER is private to the run. It sends orders, and the
 * plugin answers each in turn.
 */
#ifndef CH_BROKER_PROTOCOL_H
#define CH_BROKER_PROTOCOL_H

#include <stdbool.h>
#include <stdint.h>

#define SANDBOX_SOCKET "/var/run/docker.sock"

/* In FOLDER. */
#define SETUP_FILE "setup.json"
#define BROKER_SOCKET "broker.sock" /* what a container gets for SANDBOX_SOCKET */
#define COPIES_FOLDER "files"
#define USED_FILE "used" /* exists while the engine may hold something of ours */

enum {
    CHANNEL_FD = 3,
    LOG_FD = 4,
};

enum order_kind {
    ORDER_READY,   /* answered with the gate, once the sandbox is up */
    ORDER_LISTEN,  /* on `port` of the sandbox's loopback */
    ORDER_DIAL,    /* `address` and `port`, from within `container` as it has run since `started` */
    ORDER_KEEP,    /* an idle sandbox of `image` in the network whose ID is in `container` */
    ORDER_RELEASE, /* the container or network needs no sandbox any more */
};

struct order {
    enum order_kind kind;
    uint32_t port;
    char container[72];
    char started[48];
    char image[80];
    char address[48]; /* empty for its loopback */
};

/* A descriptor comes with it, unless it failed or answers ORDER_KEEP or ORDER_RELEASE. */
struct order_reply {
    char failure[512];
};

#endif
