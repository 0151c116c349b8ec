/*
 * A review is the checking of one request. This code never talks to the engine itself. When it
 * needs a fact from the engine, it records a question and stops. The code in serve/ gets the
 * answer, and runs the review again from the start.
 *
 * A function that takes a review returns -1 when the review must stop, for a question or a refusal.
 */
#ifndef CH_BROKER_REVIEW_H
#define CH_BROKER_REVIEW_H

#include "../protocol.h"
#include "../rules.h"
#include "sources.h"
#include "target.h"

#define LABEL_OWNER LABEL_PREFIX "owner"   /* the run's ID */
#define LABEL_BUILT LABEL_PREFIX "built"   /* the same, on images */
#define LABEL_BASE LABEL_PREFIX "base"     /* on a sealed network: see seal.h */
#define LABEL_HOLDER LABEL_PREFIX "keeper" /* on a sealed network: the image of its holder */
#define LABEL_USES_GATEWAY LABEL_PREFIX "uses_gateway" /* the key of the container's gateway */
#define LABEL_PORTS LABEL_PREFIX "ports" /* "INNER:OUTER ...", where an OUTER of 0 is any */
#define LABEL_BINDS LABEL_PREFIX "binds" /* empty, or one of these: */
#define BINDS_PLAIN "plain"
#define BINDS_MASKED "covered" /* copying files in or out could get round its mounts */
#define BINDS_ONCE "once"      /* the same, and a second start could too */

enum {
    BODY_LIMIT = 1 << 20,
    QUESTION_LIMIT = 256,
};

/* What holds for the whole run. */
struct session {
    const char *id;
    const char *socket;    /* ours, on the host; NULL if containers cannot reach it */
    bool podman;           /* the engine's /version says that it is Podman */
    const cJSON *outbound; /* under Airlock: see describe_outbound() in program.c; else NULL */
    ch_network_mode network;
    struct rules rules;
    struct view view;
    struct sources sources;
};

/* A request to the engine and, once `status` is not 0, its answer. */
struct fact {
    struct fact *next;
    const char *method;
    char *target;
    char *body;
    int status;
    cJSON *json;
};

struct review {
    struct session *session;
    const char *method;
    struct fact **facts; /* kept between the review's runs; an unanswered question is first */

    const struct endpoint *endpoint;
    struct target target;
    char *subject;        /* the name or ID that the * in the endpoint's path matched */
    const cJSON *details; /* what the engine knows of it */
    cJSON *body;
    const cJSON *images;   /* for a build: all that the engine has */
    bool wants_no_network; /* the client asked for a container or a build without one */
    /* The base networks that first need an idle sandbox on them, and the image for each; see
     * seal.h. */
    ch_strvec bases, holders;

    int status; /* of a refusal */
    ch_error err;
    char *overlooked; /* the first thing that monitor mode let pass */
};

/* Returns the engine's answer if it is already known. Otherwise it records the question and returns
 * NULL, and the review must stop. `body` may be NULL. */
const struct fact *ask_engine(struct review *review, const char *method, const cJSON *body,
                              const char *format, ...) CH_PRINTF(4, 5);
/* Stops with the engine's own status and message. */
int pass_engine_error(struct review *review, const struct fact *fact);
/* Both refuse with a 403, in monitor mode too. refuse() adds "no setting allows this" to the
 * message. malformed() adds nothing: use it for an invalid request, or a message with its own
 * advice. */
int refuse(struct review *review, const char *format, ...) CH_PRINTF(2, 3);
int malformed(struct review *review, const char *format, ...) CH_PRINTF(2, 3);
/* Refuses with a message that names the setting which would allow the request. In monitor mode it
 * only keeps the message for the log, and returns 0. */
int refuse_if_enforcing(struct review *review, const char *format, ...) CH_PRINTF(2, 3);
/* Refuses what the message describes, unless the user has turned the guard's switch off or chosen
 * monitor mode. Under Airlock or --offline it always refuses. */
int need_waiver(struct review *review, enum guard guard, const char *format, ...) CH_PRINTF(3, 4);

/* Whether the sandbox's network is limited, by Airlock or --offline. */
bool is_sealed(const struct session *session);
void review_free(struct review *review);
void facts_free(struct fact **facts);

/* Looks up a nested JSON member by exact names, as in TEXT(json, "State", "Status"). The object may
 * be NULL. */
#define MEMBER(object, ...) member_at((object), CH_LIST(__VA_ARGS__))
#define TEXT(object, ...) text_of(MEMBER((object), __VA_ARGS__))
cJSON *member_at(const cJSON *object, const char *const *path);
const char *text_of(const cJSON *item); /* "" if it is no string */
void set_text(cJSON *object, const char *key, const char *text);
/* Writes compact JSON. Large whole numbers get no exponent, which Go would refuse for an
 * integer. */
char *write_json(const cJSON *item);

#endif
