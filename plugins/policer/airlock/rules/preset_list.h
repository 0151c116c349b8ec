/* The presets: which there are, and how to know their clients. None names a host. */
#ifndef AIRLOCK_PRESET_LIST_H
#define AIRLOCK_PRESET_LIST_H

#include "util/base.h"

typedef struct preset {
    const char *name;
    const char *const *aliases;
    const char *const *user_agents; /* how the User-Agent of each of its clients starts */
    /* The settings file that it gives the sandbox: absolute, or below the home; or NULL. */
    const char *settings_inside;
    /* What a client in an image needs to give the user's answer: files below the home, and the
     * starts of variables' names, in any letter case. */
    const char *const *user_files;
    const char *const *user_variables;
} preset;

/* By name or alias, in any letter case; NULL if there is none. */
const preset *preset_find(const char *name);
/* Fails, with the list of presets, unless the name is one. */
int preset_check(const char *name, ch_error *err);
/* The preset for the client that made this request, or NULL. */
const preset *preset_for_request(const char *method, const char *user_agent, const char *path);

#endif
