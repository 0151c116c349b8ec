/* Parses an executable GraphQL document, refusing what two servers might read differently. */
#ifndef AIRLOCK_GRAPHQL_PARSE_H
#define AIRLOCK_GRAPHQL_PARSE_H

#include "common/json/json.h"

enum {
    GRAPHQL_DEPTH_LIMIT = 64,
    GRAPHQL_TOKEN_LIMIT = 20000,
    GRAPHQL_DEFINITION_LIMIT = 256,
};

typedef enum graphql_kind {
    GRAPHQL_QUERY,
    GRAPHQL_MUTATION,
    GRAPHQL_SUBSCRIPTION,
    GRAPHQL_FRAGMENT,
    GRAPHQL_FIELD,
    GRAPHQL_SPREAD, /* ...name */
    GRAPHQL_INLINE, /* ... on Type { } */
} graphql_kind;

/* A definition or a selection. Aliases, types and directives are not kept. */
typedef struct graphql_node {
    graphql_kind kind;
    char *name; /* NULL for an inline fragment, and for an operation with none */
    /* A field's arguments, or the defaults of an operation's variables; or NULL. A string is a
     * cJSON string, a variable is a raw item with its name, and any other scalar is null. */
    cJSON *values;
    struct graphql_node *children, *next;
    unsigned marks; /* for the caller */
} graphql_node;

/* Gives the list of definitions, which is to be freed after a failure too. */
int graphql_parse(const char *text, graphql_node **definitions, ch_error *err);
void graphql_free(graphql_node **nodes);

#endif
