/* Checks a GraphQL request against a rule's "graphql" object. */
#ifndef AIRLOCK_GRAPHQL_H
#define AIRLOCK_GRAPHQL_H

#include "graphql_parse.h"

enum {
    GRAPHQL_BODY_LIMIT = 1 << 20,
    GRAPHQL_BATCH_LIMIT = 32,
    GRAPHQL_VARIABLE_LIMIT = 1000,
};

/* `limit` has "mutations", the fields that a mutation may call, and perhaps "repository". `request`
 * is the JSON that carries the document, or an array of such. Every operation in a document is
 * checked, whichever one the request chooses. The error says why it is refused. */
int graphql_check(const cJSON *limit, const cJSON *request, ch_error *err);

/* ---- Between graphql.c and graphql_github.c -------------------------------------------------- */

/* Where a field is. */
typedef enum graphql_place {
    GRAPHQL_IN_QUERY,
    GRAPHQL_IN_MUTATION,
    GRAPHQL_IN_VIEWER, /* in a query's "viewer" field */
    GRAPHQL_BELOW,     /* inside any other field */
} graphql_place;

typedef struct graphql_variables {
    const cJSON *given, *defaults;
} graphql_variables;

/* Fails if a field of GitHub's schema shows that it reaches past the repository ("owner/name"). */
int graphql_check_repository(const char *repository, const graphql_node *field, graphql_place place,
                             const graphql_variables *variables, ch_error *err);

#endif
