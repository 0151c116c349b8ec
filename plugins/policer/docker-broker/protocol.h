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

#define LABEL_PREFIX "copilot_here.broker."
#define LABEL_HELPER LABEL_PREFIX "helper"   /* the run's ID, on what the broker makes for itself */
#define LABEL_GATEWAY LABEL_PREFIX "gateway" /* its key: see judge/outbound.h */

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
    ORDER_READY,  /* answered with the gate, once the sandbox is up */
    ORDER_LISTEN, /* on `port` of the sandbox's loopback */
    ORDER_DIAL,   /* `address` and `port`, from within `container` as it has run since `started` */
    ORDER_HOLD_BRIDGE, /* an idle sandbox of `image` in the network whose ID is in `container` */
    ORDER_GATEWAY,     /* of `image`, with the key in `container` and any DNS server in `address` */
    ORDER_NETWORK_GATEWAY, /* of `image`, in the network whose ID, and its key, is in `container` */
    ORDER_RELEASE,         /* the container or network needs no sandbox any more */
};

struct order {
    enum order_kind kind;
    uint32_t port;
    char container[72];
    char started[48];
    char image[80];
    char address[48]; /* empty for its loopback */
};

/* A descriptor comes with it, if it is a success and answers one of the first three. */
struct order_reply {
    char failure[512];
};

#endif
