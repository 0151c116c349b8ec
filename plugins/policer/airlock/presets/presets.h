/* Presets: rules for fetching packages. The registries are found by asking the user's own package
 * manager, such as npm, which these files call the "client". */
#ifndef AIRLOCK_PRESETS_H
#define AIRLOCK_PRESETS_H

#include "../rules/preset_list.h"
#include "../rules/url.h"
#include "common/json/json.h"
#include "util/strbuf.h"

#define ROLE_REGISTRY "registry" /* a gate to a registry on the host's loopback */

/* What the presets of this run have found. Start it as {0}. */
typedef struct presets {
    ch_strvec names;
    const char *image;      /* the image whose package managers may be asked, or NULL */
    bool image_is_projects; /* the project chose that image, so it is not trusted */
    cJSON *credentials;     /* an array of secrets for the proxy */
} presets;

/* The lines that ask/common.sh describes. Start it as {0}. */
typedef struct preset_answers {
    ch_strbuf from_user;    /* by a client on the host, or in an image that no project chose */
    ch_strbuf from_project; /* by the client in the project's image, which is not trusted */
} preset_answers;

/* presets.c */
int presets_check_flag(const ch_host *host, const char *value, ch_error *err);
/* Chooses the presets. It runs the package managers now only for a command that shows the rules,
 * such as --dry-run. A real run does that in presets_prepare(). */
int presets_adjust(const ch_host *host, ch_plan *plan, ch_error *err);
/* Asks the clients, and adds their rules, settings and credentials. */
int presets_prepare(const ch_host *host, ch_plan *plan, ch_error *err);
/* Gives the proxy the gates that lead to registries on the host's loopback. */
int presets_attach(const ch_host *host, ch_sandbox *sandbox, ch_error *err);
void presets_free(presets *chosen);

/* ask.c */
int preset_ask(const ch_host *host, const presets *chosen, const preset *item,
               preset_answers *answers, ch_error *err);
void preset_answers_free(preset_answers *answers);
/* Gives what airlock-probe prints for these words, or nothing. `authorization` may be NULL. */
void preset_probe(const ch_host *host, const char *words, const char *authorization,
                  ch_strvec *prefixes);

/* answer.c: turns one preset's answer into rules, variables, a settings file and credentials. */
int preset_apply(const ch_host *host, ch_plan *plan, const preset *item,
                 const preset_answers *answers, ch_error *err);

#endif
