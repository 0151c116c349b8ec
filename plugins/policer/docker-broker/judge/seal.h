/*
 * "Sealed" Docker networks, from which no Ethernet frame reaches the host.
 *
 * A bridge passes every broadcast from its ports to the host, even if the host has no address on
 * it. So the containers are on a macvlan network, whose parent is such a bridge, called the "base".
 * What macvlan sends goes out through its parent, and never up to the host. A bridge with no port
 * carries no traffic, so an idle sandbox, called the "holder", joins the base before a container
 * needs it.
 */
#ifndef CH_BROKER_SEAL_H
#define CH_BROKER_SEAL_H

#include "review.h"

/* Gives the ID of the new network, or of one with its name that already has our `label`. */
int create_network(struct review *review, const cJSON *network, const char *label, const char **id);
/* Gives the ID of a new image that holds no file, or NULL when the review must stop. */
const char *need_empty_image(struct review *review);
/* Makes the base, and changes the request for a network, which has a name and labels, to use it. */
int seal_network(struct review *review, cJSON *network);
/* Notes that a container is about to use the network, of which the engine gave these details. */
void need_holder(struct review *review, const cJSON *network);

#endif
