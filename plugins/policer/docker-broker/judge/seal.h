/*
 * Docker networks from which no frame reaches the host.
 *
 * A bridge hands every broadcast from its ports to the host, even if the host has no address on it.
 * So the containers are on a macvlan network, whose parent is such a bridge: the base. What macvlan
 * sends goes out of its parent, and never up to the host. A bridge without a port carries nothing,
 * so an idle sandbox, the keeper, is attached to the base before a container needs it.
 */
#ifndef CH_BROKER_SEAL_H
#define CH_BROKER_SEAL_H

#include "trial.h"

/* Gives the ID of the new network, or of one with its name that already has our `label`. */
int create_network(struct trial *trial, const cJSON *network, const char *label, const char **id);
/* Gives the ID of a new image that holds no file, or NULL when the trial must stop. */
const char *need_empty_image(struct trial *trial);
/* Makes the base, and changes the request for a network, which has a name and labels, to use it. */
int seal_network(struct trial *trial, cJSON *network);
/* Notes that a container is about to use the network, of which the engine gave these details. */
void need_keeper(struct trial *trial, const cJSON *network);

#endif
