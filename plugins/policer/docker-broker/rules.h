/* The broker's rules, as read from docker-broker.json. */
#ifndef CH_BROKER_RULES_H
#define CH_BROKER_RULES_H

#include "common/json/rules_file.h"

#define RULES_NAME "docker-broker.json"

/* The checks that the user can turn off, each with a switch in "body_inspection". */
enum guard {
    GUARD_PRIVILEGED,
    GUARD_NAMESPACES,
    GUARD_CAPABILITIES,
    GUARD_BINDS,
    GUARD_SWITCH_COUNT,
};

struct guard_switch {
    const char *key;
    const char *allows; /* what containers may do when it is false */
};

extern const struct guard_switch guard_switches[GUARD_SWITCH_COUNT];

struct rules {
    rules_switches switches;
    ch_strvec endpoints; /* "METHOD /path" */
    ch_strvec images;
    bool waived[GUARD_SWITCH_COUNT]; /* the user has set that switch to false */
};

#define AUTO_RULES CH_CLEANUP(rules_free)

/* Fills rules that start as {0}. The error gives the line. */
int rules_parse(const char *text, struct rules *rules, ch_error *err);
void rules_free(struct rules *rules);

#endif
