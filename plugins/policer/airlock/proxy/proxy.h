/* Airlock's proxy: the state that its parts share, and what the relay calls. */
#ifndef AIRLOCK_PROXY_H
#define AIRLOCK_PROXY_H

#include "../rules/rules.h"
#include "common/http/relay.h"
#include "credentials.h"
#include "resolver.h"
#include "tls.h"
#include "upstream_proxy.h"

#include <sys/queue.h>

typedef struct proxy {
    struct event_base *base;
    int channel; /* the socket to the plugin, in the monitor */
    int log;     /* or -1 */
    rule_set rules;
    rule_set expected;   /* blocks that are logged, but not shown to the user */
    bool monitor;        /* monitor mode: log what the rules would block, and let it pass */
    bool engine_network; /* a host name may be a container's, on an engine's network */
    credentials secrets;
    upstream_proxies upstream;
    tls_contexts tls;
    resolver *resolver;
    LIST_HEAD(, dial) dials;
    /* Dials that may be for a container; the plugin has been asked about the first. */
    TAILQ_HEAD(, dial) reaching;
    ch_strvec reported; /* blocks that have been sent to the plugin */
    LIST_HEAD(, watcher) watchers;
    /* Requests that wait for the user's answer in --watch-airlock. */
    LIST_HEAD(, held_request) held;
    size_t held_count;
    ch_strvec declined; /* places that a watcher said no to, or left unanswered */
    ch_strvec presets;  /* the names of those in force */
    /* Owns the "host:port" of each listener that has a fixed one. */
    ch_strvec listener_destinations;
} proxy;

typedef struct response_search response_search;

/* One request, as it was judged. */
typedef struct request_check {
    url target;
    const upstream_proxy *via; /* the host's own proxy to go through, or NULL */
    bool named;                /* a rule names the host exactly, so it may be a private one */
    bool blocked;
    bool fixable;         /* --allow-host would allow it */
    const char *preset;   /* the preset to suggest for this client, or NULL */
    bool needs_tunnel;    /* the client speaks neither TLS nor HTTP */
    bool private_address; /* blocked because only a wildcard allows it */
    bool graphql_unread;  /* its body must be checked, and has not arrived yet */
    char *reason;
    response_search *search; /* NULL unless its host has a secret */
} request_check;

/* requests.c */
extern const http_hooks proxy_hooks;
/* Judges a request whose target is known. */
http_step proxy_apply_rules;
/* Answers the request with a 403 that gives this reason. The caller must not use the exchange
 * afterwards. */
void proxy_block(http_exchange *exchange, const char *format, ...) CH_PRINTF(2, 3);

/* graphql_request.c: for a request whose body is held. The error says why it is refused. */
int proxy_check_graphql(const rule_set *rules, const url *target, http_message *request,
                        ch_error *err);

/* responses.c */
/* Call it once the request has its real credentials. It prepares to search the response for
 * secrets, and changes the request so that it asks for no encoding that cannot be searched. */
void responses_prepare(http_exchange *exchange, const char *given_authorization);
http_step responses_deliver;
/* These two do nothing if `search` is NULL. */
void responses_redact_fields(response_search *search, http_message *fields);
void responses_free(response_search *search);

/* dial.c */
http_step proxy_dial;
/* Handles the plugin's answer for the first dial in `reaching`. Takes the descriptor. */
void proxy_reached(proxy *state, int fd, const char *failure);
void proxy_drop_dials(proxy *state);

/* watchers.c */
/* Takes the descriptor. */
void watchers_add(proxy *state, int fd, bool answers);
void watchers_tell(const proxy *state, const cJSON *entry);
/* If a watcher can ask the user, keeps a request that no rule allows waiting and returns true. The
 * request is judged again after the answer. */
bool watchers_hold(http_exchange *exchange);
/* Judges the held requests that need wait no longer, as after a new rule. */
void watchers_release(proxy *state);
void watchers_decline(proxy *state, const char *place);
void watchers_free(proxy *state);

/* record.c: logs a finished exchange, and tells the plugin of a block that it has not seen yet. */
void proxy_record(proxy *state, const http_exchange *exchange, const request_check *judged);
/* The exchange as a line of the log. */
cJSON *proxy_describe(const proxy *state, const http_exchange *exchange,
                      const request_check *judged);
/* Whether it is worth asking the user about: no rule allows its host, and the agent needs it. */
bool proxy_is_new_host(const proxy *state, const http_exchange *exchange,
                       const request_check *judged);
/* The request's host as --allow-host takes it, or "a request" if the host is unknown. */
char *proxy_place(const request_check *judged);

#endif
