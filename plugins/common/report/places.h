/* The files that a host may act on without being asked. */
#ifndef CH_REPORT_PLACES_H
#define CH_REPORT_PLACES_H

#include "util/strvec.h"

/* How easily the host comes to run what a file holds. The report lists the worst first. */
typedef enum report_risk {
    RISK_GIT_COMMAND,   /* any git command does, even the one in a shell's prompt */
    RISK_UNKNOWN,       /* the folder cannot be searched */
    RISK_EVERY_PROJECT, /* the agent's next start does, in any project */
    RISK_PROJECT_TOOL,  /* a tool that is set up for this project does */
    RISK_WHEN_OPENED,   /* an editor does when the folder is opened, or after a question */
} report_risk;

typedef struct report_place {
    report_risk risk;
    const char *what;
    const char *const *patterns; /* a folder stands for all that is in it */
} report_place;

/* In any folder of the user's writable mounts. */
extern const report_place report_project_places[];

/* The place that a file in a work tree belongs to, or NULL. Git's own files do not count. */
const report_place *report_place_of(const char *path);

#endif
