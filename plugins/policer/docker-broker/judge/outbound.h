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

/* The method of a question that has the plugin start a gateway, and whose answer lists it. Its
 * target is the gateway's key, and its body has "Image", and "Network" or "Dns". With no key, the
 * body has the keys that are "Taken", and the gateway is one that no container uses. */
#define METHOD_GATEWAY "GATEWAY"
/* The build argument with the shell commands that set a build's step up. */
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
