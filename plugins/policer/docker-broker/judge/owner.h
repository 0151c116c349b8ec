/* What belongs to the sandbox, known by a label that the broker sets and reads back. */
#ifndef CH_BROKER_OWNER_H
#define CH_BROKER_OWNER_H

#include "review.h"

struct kind {
    const char *noun;
    const char *prefix; /* of the path that inspects one */
    const char *suffix;
    const char *identifier; /* the JSON member that holds its permanent identifier */
};

extern const struct kind container_kind, network_kind, volume_kind;

/* These take what the engine gives on inspecting, or in a list. */
const char *label_of(const cJSON *details, const char *label);
bool is_own(const struct session *session, const cJSON *details);

/* Inspects the object. Returns the engine's answer if that is a 404, or if the sandbox created the
 * object. Otherwise it returns NULL, and the review must stop. */
const struct fact *find_own(struct review *review, const struct kind *kind, const char *name);
/* Gives the details of a thing of the sandbox's own, or NULL when the review must stop. */
const cJSON *need_own(struct review *review, const struct kind *kind, const char *name);

/* Removes any label with our prefix that the client set, and sets `label` to the run's ID. */
void set_run_label(const struct session *session, cJSON *labels, const char *label);
/* Narrows the query's filters to what carries the run's ID under the label. */
int filter_by(struct review *review, const char *label);

#endif
