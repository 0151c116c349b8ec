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
    int channel; /* to the launcher */
    int log;     /* or -1 */
    rule_set rules;
    rule_set expected; /* blocks that are logged, but not worth telling */
    bool monitor;
    bool engine_network;
    credentials secrets;
    upstream_proxies upstream;
    tls_contexts tls;
    resolver *resolver;
    LIST_HEAD(, dial) dials;
    TAILQ_HEAD(, dial) reaching; /* the launcher has been asked about the first */
    ch_strvec reported;          /* blocks that the launcher knows of */
    LIST_HEAD(, watcher) watchers;
    LIST_HEAD(, held_request) held; /* until a watcher answers */
    size_t held_count;
    ch_strvec declined;              /* places that a watcher said no to, or left unanswered */
    ch_strvec presets;               /* the names of those in force */
    ch_strvec listener_destinations; /* of the listeners that lead to one place each */
} proxy;

typedef struct response_search response_search;

/* One request, as it was judged. */
typedef struct request_check {
    url target;
    const upstream_proxy *via; /* or NULL */
    bool named;                /* see verdict */
    bool blocked;
    bool fixable;       /* by --allow-host */
    const char *preset; /* that would allow its client's registry, or NULL */
    bool needs_tunnel;
    bool private_address; /* blocked because only a wildcard allows it */
    bool graphql_unread;  /* its body must be checked, and has not arrived yet */
    char *reason;
    response_search *search; /* NULL unless its host has a secret */
} request_check;

/* requests.c */
extern const http_hooks proxy_hooks;
/* Judges a request whose target is known. */
http_step proxy_apply_rules;
/* A verdict on the exchange: 403. */
void proxy_block(http_exchange *exchange, const char *format, ...) CH_PRINTF(2, 3);

/* graphql_request.c: for a request whose body is held. The error says why it is refused. */
int proxy_check_graphql(const rule_set *rules, const url *target, http_message *request,
                        ch_error *err);

/* responses.c */
/* Once a request has its real credentials: readies the search of its response, and has it ask for
 * nothing that could not be searched. */
void responses_prepare(http_exchange *exchange, const char *given_authorization);
http_step responses_deliver;
/* These two take NULL for `search`. */
void responses_redact_fields(response_search *search, http_message *fields);
void responses_free(response_search *search);

/* dial.c */
http_step proxy_dial;
/* The launcher's answer for the first of `reaching`. Takes the descriptor. */
void proxy_reached(proxy *state, int fd, const char *failure);
void proxy_drop_dials(proxy *state);

/* watchers.c */
/* Takes the descriptor. */
void watchers_add(proxy *state, int fd, bool answers);
void watchers_tell(const proxy *state, const cJSON *entry);
/* Takes a request that no rule allows, if somebody can be asked, and later judges it again. */
bool watchers_hold(http_exchange *exchange);
/* Judges the held requests that need wait no longer, as after a new rule. */
void watchers_release(proxy *state);
void watchers_decline(proxy *state, const char *place);
void watchers_free(proxy *state);

/* record.c: logs a finished exchange, and tells the launcher of a new kind of block. */
void proxy_record(proxy *state, const http_exchange *exchange, const request_check *judged);
/* The exchange as a line of the log. */
cJSON *proxy_describe(const proxy *state, const http_exchange *exchange,
                      const request_check *judged);
/* Whether it is worth asking the user about: no rule allows its host, and the agent needs it. */
bool proxy_is_new_host(const proxy *state, const http_exchange *exchange,
                       const request_check *judged);
/* The request's host as --allow-host takes it, or words that say that it has none. */
char *proxy_place(const request_check *judged);

#endif
