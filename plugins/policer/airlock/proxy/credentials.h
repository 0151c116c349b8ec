/* Puts real secrets in the place of their placeholders, and takes all other credentials out. */
#ifndef AIRLOCK_CREDENTIALS_H
#define AIRLOCK_CREDENTIALS_H

#include "../rules/rules.h"
#include "common/http/message.h"

typedef struct credential {
    char *placeholder, *value, *header;
    /* NULL unless this is a preset's credential. Then it is the value of `header` that is added to
     * every GET and HEAD in `places`. If it is "", the secret is never sent, and is only removed
     * from responses. */
    char *for_fetching;
    rule_set places;       /* where it goes in `header` */
    rule_set basic_places; /* where it goes only inside Basic authentication, as git sends it */
} credential;

/* Start it as {0}. */
typedef struct credentials {
    credential *items;
    size_t count;
} credentials;

/* From an array of {"placeholder", "value", "header", "hosts", "git_hosts", "for_fetching"}. */
int credentials_read(credentials *secrets, const cJSON *array, ch_error *err);
/* Changes the request's headers, and the target's query. */
void credentials_apply(const credentials *secrets, url *target, http_message *request);
/* If the target's host has a secret, removes every credential from the fields and gives true. */
bool credentials_remove(const credentials *secrets, const url *target, http_message *fields);
/* Whether the secret may be sent to some part of the target's host. */
bool credential_is_for(const credential *secret, const url *target);
void credentials_free(credentials *secrets);

/* The value of a header that carries "user:password". */
char *credentials_basic(const char *pair);

#endif
