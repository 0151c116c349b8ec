/*
 * The shape of a sandbox: the facts about its settings and its plan that cannot change while it
 * runs. A command that joins a named sandbox builds a new plan, and compares its shape with the
 * running sandbox's.
 */
#ifndef CH_CORE_SHAPE_H
#define CH_CORE_SHAPE_H

#include "util/strvec.h"

/* Each fact is a line of text whose first character says what a difference in it means. */
enum shape_class {
    SHAPE_FLAG = 'F',          /* from a flag; joining a sandbox that lacks it is refused */
    SHAPE_PROTECTION = 'P',    /* joining a sandbox that lacks it is refused too */
    SHAPE_GRANT = 'G',         /* joining is refused if the settings no longer give it */
    SHAPE_LIVE_GRANT = 'g',    /* like SHAPE_GRANT, but adding one needs no restart */
    SHAPE_NEED = 'N',          /* the agent cannot run in a sandbox without it */
    SHAPE_OPTIONAL_NEED = 'W', /* the agent runs better in a sandbox that has it */
    SHAPE_OTHER = 'O',         /* a change is worth a warning */
    SHAPE_SILENT = 's',        /* a change does not matter */
};

/* How today's shape differs from the running one. Each is the first such fact, or NULL. */
struct shape_difference {
    const char *flag;
    const char *protection;
    const char *withdrawn_grant;
    const char *need;
    const char *optional_need;
    const char *other;
};

/* Of a plan that has been through `adjust`, and no further. */
void shape_describe(const ch_plan *plan, ch_strvec *facts);
/* Blanks the fact about each pending sign-in for which `prepare` found no secret. */
void shape_drop_missing_sign_ins(const ch_plan *prepared, ch_strvec *facts);
/* Sorts both lists, into which the result points. */
struct shape_difference shape_compare(ch_strvec *today, ch_strvec *running);
/* The gate as --list-sandboxes shows it, or NULL if it is no port between host and sandbox. */
char *shape_port(const ch_gate *gate);

#endif
