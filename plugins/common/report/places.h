/* The kinds of file that can make the user's machine run a program without asking, such as git
 * hooks and .envrc. Each kind is called a place here. */
#ifndef CH_REPORT_PLACES_H
#define CH_REPORT_PLACES_H

#include "util/strvec.h"

/* What it takes for the host to run the file's commands. The report lists them in this order,
 * riskiest first. */
typedef enum report_risk {
    RISK_GIT_COMMAND,   /* any git command, even the one in a shell's prompt */
    RISK_UNKNOWN,       /* unknown, because the folder cannot be searched */
    RISK_EVERY_PROJECT, /* the agent's next start, in any project */
    RISK_PROJECT_TOOL,  /* using a tool that is set up for this project */
    RISK_WHEN_OPENED,   /* opening the folder in an editor, or answering a prompt */
} report_risk;

typedef struct report_place {
    report_risk risk;
    const char *what;            /* the description that the user sees */
    const char *const *patterns; /* a pattern that names a folder matches its contents too */
} report_place;

/* The places to look for at any depth in the user's writable mounts. The last entry is {0}. */
extern const report_place report_project_places[];

/* Returns the place that a file in a work tree belongs to, or NULL. It never returns one with
 * RISK_GIT_COMMAND. */
const report_place *report_place_of(const char *path);

#endif
