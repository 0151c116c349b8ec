/*
 * Under Airlock, containers and builds go out through the sandbox's proxy. Each way out is a
 * gateway: an idle sandbox with an outbound gate, which the plugin starts on request.
 *
 * - A Docker network has one gateway, which is the DNS server of its containers. They get no proxy
 *   variables, since those would send requests for one another to the proxy.
 * - A Podman container has no network, and joins the loopback of a gateway of its own.
 * - Builds share the loopback of one gateway.
 */
#ifndef CH_BROKER_OUTBOUND_H
#define CH_BROKER_OUTBOUND_H

#include "review.h"

/* A pseudo-method for ask_engine(). It makes the plugin start a gateway, and the answer is a list
 * with that container. The target is the gateway's key, and the body has "Image", and "Network" or
 * "Dns". With an empty key, the body lists the keys that are "Taken", and a free one is chosen. */
#define METHOD_GATEWAY "GATEWAY"
/* The build argument that holds shell commands, which give each RUN step the CA and the proxy
 * variables. */
#define BUILD_SETUP "COPILOT_HERE_AIRLOCK"

/* For a container that is being created, once its network and mounts are judged. */
int outbound_container(struct review *review, cJSON *host, const cJSON *image);
static inline bool build_goes_out(const struct review *review)
{
    return review->session->outbound && !review->wants_no_network;
}

/* Gives the details of the gateway for builds, or NULL when the review must stop. */
const cJSON *outbound_build_gateway(struct review *review);
/* Adds BUILD_SETUP to a build's arguments. */
int outbound_build_arguments(struct review *review, cJSON *arguments);
/* Whether an entry of a network's "Containers" is one of our sandboxes. */
bool is_gateway_entry(const cJSON *entry);

#endif
