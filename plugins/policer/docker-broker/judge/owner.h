/* What belongs to the sandbox, known by a label that the broker sets and reads back. */
#ifndef CH_BROKER_OWNER_H
#define CH_BROKER_OWNER_H

#include "review.h"

struct kind {
    const char *noun;
    const char *prefix; /* of the path that inspects one */
    const char *suffix;
    const char *identifier; /* the member that names it for good */
};

extern const struct kind container_kind, network_kind, volume_kind;

/* These take what the engine gives on inspecting, or in a list. */
const char *label_of(const cJSON *details, const char *label);
bool is_own(const struct session *session, const cJSON *details);

/* Gives an answer of 404, or of 200 for a thing of the sandbox's own. Else the review stops. */
const struct fact *find_own(struct review *review, const struct kind *kind, const char *name);
/* Gives the details of a thing of the sandbox's own, or NULL when the review must stop. */
const cJSON *need_own(struct review *review, const struct kind *kind, const char *name);

/* Takes the client's imitations of our labels out of the map, and adds the run's ID. */
void mark(const struct session *session, cJSON *labels, const char *label);
/* Narrows the query's filters to what carries the run's ID under the label. */
int filter_by(struct review *review, const char *label);

#endif
