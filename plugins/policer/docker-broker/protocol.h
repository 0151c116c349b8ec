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
    ORDER_READY,  /* answered with the listener for SANDBOX_SOCKET, once the sandbox is up */
    ORDER_LISTEN, /* listen on `port` of the sandbox's loopback */
    /* Connect to `address` and `port` from inside the network of `container`, whose start time is
     * `started`. */
    ORDER_DIAL,
    /* Start an idle sandbox of `image` in the network whose ID is in `container`. */
    ORDER_HOLD_BRIDGE,
    /* Start a gateway of `image`, with its key in `container` and any DNS server in `address`. */
    ORDER_GATEWAY,
    /* Start a gateway of `image` in the network whose ID is in `container`; that ID is also its
     * key. */
    ORDER_NETWORK_GATEWAY,
    ORDER_RELEASE, /* end the idle sandbox of the container or network in `container` */
};

struct order {
    enum order_kind kind;
    uint32_t port;
    char container[72];
    char started[48];
    char image[80];
    char address[48]; /* empty for its loopback */
};

/* `failure` is empty on success. A descriptor then comes with the reply to ORDER_READY,
 * ORDER_LISTEN or ORDER_DIAL. */
struct order_reply {
    char failure[512];
};

#endif
