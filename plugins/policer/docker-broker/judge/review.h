/*
 * The judging of one request. It does no input or output with the engine: where it needs a fact,
 * it leaves a question and stops. Once that is answered, the request is tried again from the start.
 *
 * A function that takes a review gives -1 when the review must stop, for a question or a refusal.
 */
#ifndef CH_BROKER_REVIEW_H
#define CH_BROKER_REVIEW_H

#include "../protocol.h"
#include "../rules.h"
#include "sources.h"
#include "target.h"

#define LABEL_OWNER LABEL_PREFIX "owner"               /* the run's ID */
#define LABEL_BUILT LABEL_PREFIX "built"               /* the same, on images */
#define LABEL_BASE LABEL_PREFIX "base"                 /* on a sealed network: see seal.h */
#define LABEL_HOLDER LABEL_PREFIX "keeper"             /* the same: the image of its holder */
#define LABEL_USES_GATEWAY LABEL_PREFIX "uses_gateway" /* the key of the one that it joins */
#define LABEL_PORTS LABEL_PREFIX "ports" /* "INNER:OUTER ...", where an OUTER of 0 is any */
#define LABEL_BINDS LABEL_PREFIX "binds" /* empty, or one of these: */
#define BINDS_PLAIN "plain"
#define BINDS_MASKED "covered" /* copying files in or out could get round its mounts */
#define BINDS_ONCE "once"      /* and so could a second start */

enum {
    BODY_LIMIT = 1 << 20,
    QUESTION_LIMIT = 256,
};

/* What holds for the whole run. */
struct session {
    const char *id;
    const char *socket;    /* ours, on the host; NULL if containers cannot reach it */
    bool podman;           /* the engine says so of itself */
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
    struct fact **facts; /* they outlast the review; an open question is the first */

    const struct endpoint *endpoint;
    struct target target;
    char *subject;        /* what the path names */
    const cJSON *details; /* what the engine knows of it */
    cJSON *body;
    const cJSON *images;      /* for a build: all that the engine has */
    bool wants_no_network;    /* the client asked for a container or a build without one */
    ch_strvec bases, holders; /* the networks that need a holder first, and the image for each */

    int status; /* of a refusal */
    ch_error err;
    char *overlooked; /* the first thing that monitor mode let pass */
};

/* Gives the answer, or NULL after leaving the question. `body` may be NULL. */
const struct fact *ask(struct review *review, const char *method, const cJSON *body,
                       const char *format, ...) CH_PRINTF(4, 5);
/* Stops with the engine's own status and message. */
int pass_on(struct review *review, const struct fact *fact);
/* A refusal that no setting lifts, and one of a request that makes no sense. */
int refuse(struct review *review, const char *format, ...) CH_PRINTF(2, 3);
int malformed(struct review *review, const char *format, ...) CH_PRINTF(2, 3);
/* A refusal that names the setting that lifts it. Gives 0 in monitor mode. */
int object_to(struct review *review, const char *format, ...) CH_PRINTF(2, 3);
/* Objects to the thing, unless its switch is off. Nothing lifts it in a sealed sandbox. */
int need_waiver(struct review *review, enum guard guard, const char *format, ...) CH_PRINTF(3, 4);

/* With Airlock or --offline. */
bool is_sealed(const struct session *session);
void review_free(struct review *review);
void facts_free(struct fact **facts);

/* Members by their exact names, down a path of them; NULL is fine as the object. */
#define MEMBER(object, ...) member_at((object), CH_LIST(__VA_ARGS__))
#define TEXT(object, ...) text_of(MEMBER((object), __VA_ARGS__))
cJSON *member_at(const cJSON *object, const char *const *path);
const char *text_of(const cJSON *item); /* "" if it is no string */
void set_text(cJSON *object, const char *key, const char *text);
/* Compact, with large whole numbers in the digits that Go needs. */
char *write_json(const cJSON *item);

#endif
