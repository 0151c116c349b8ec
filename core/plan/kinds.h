/* The kinds of plan entry as data, for copying, comparing and printing them. */
#ifndef CH_CORE_KINDS_H
#define CH_CORE_KINDS_H

#include "util/base.h"

enum field_type {
    FIELD_TEXT,
    FIELD_LIST,
    FIELD_BOOLEAN,
    FIELD_NUMBER, /* uint32_t */
    FIELD_AMOUNT, /* uint64_t */
    FIELD_CHOICE
};

struct field {
    const char *name;
    size_t offset;
    enum field_type type;
    bool required;
    const char *const *choices; /* for FIELD_CHOICE: the name of each value of the enum */
    unsigned since_minor;       /* the minor version of the ABI that added it */
};

/* Which of two entries for the same thing stays in the plan. */
enum precedence {
    BOTH_STAY,
    NEW_WINS,
    OLD_WINS
};

enum {
    MOST_FIELDS = 12,
    KIND_COUNT = ch_symlink_kind + 1
};

struct kind {
    const char *name;
    size_t size;
    /* What happens when an entry is added beside another. NULL: both always stay. */
    enum precedence (*compare)(const ch_entry *new, const ch_entry *old);
    struct field fields[MOST_FIELDS + 1];
};

extern const struct kind kinds[KIND_COUNT];

static inline void *field_in(const ch_entry *entry, const struct field *field)
{
    return (char *)entry + field->offset;
}

#endif
