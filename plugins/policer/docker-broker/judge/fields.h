/* Which members a request's body may have. */
#ifndef CH_BROKER_FIELDS_H
#define CH_BROKER_FIELDS_H

#include "review.h"

enum field_kind {
    FIELD_FREE,    /* no value of it grants anything */
    FIELD_DROPPED, /* clients send it, and the engine must not see it */
    FIELD_GUARDED, /* a value that is not empty needs the switch `guard` turned off */
    FIELD_REFUSED, /* any value but an empty one is refused */
    /* The endpoint judges these, and can rely on their types. */
    FIELD_FLAG,
    FIELD_TEXT,
    FIELD_TEXTS,
    FIELD_MAP,     /* keys of the client's choice; each value has `members`, if those are given */
    FIELD_OBJECT,  /* has `members` */
    FIELD_OBJECTS, /* an array of such */
    FIELD_MORE,    /* not a field: `members` belong in this table too */
};

struct field {
    const char *names; /* separated by spaces */
    enum field_kind kind;
    const struct field *members;
    enum guard guard;
    const char *harmless; /* values, separated by spaces, that are always allowed */
};

extern const struct field container_fields[], update_fields[], exec_fields[], exec_start_fields[],
    network_fields[], connect_fields[], disconnect_fields[], volume_fields[];

/* Leaves only known members, each once and in its own spelling, so that the engine cannot read the
 * object in another way than we do. An unknown member is dropped if empty, and else refused. */
int check_fields(struct review *review, cJSON *object, const struct field *fields,
                 const char *where);

#endif
