/* Copies ("carries") the host's git settings into a sandbox's global git config. Only the settings
 * that affect commits and branches are copied, and never a credential. */
#ifndef CH_GIT_CARRY_H
#define CH_GIT_CARRY_H

#include "common/git/config.h"

enum {
    GIT_FILTER_LIMIT = 1000 /* as many as the programs that a config may name */
};

typedef struct git_carry {
    const char *home;
    const char *share; /* ch_place.share, where the files that settings name are copied */
    const git_repository *repository; /* may be NULL */
    /* If the sandbox works on a clone or copy of the repository, this is its path in the sandbox,
     * and the repository's own settings are copied too. NULL if the repository itself is
     * mounted. */
    const char *copy_at;
    const char *const *writable; /* folders in which a sandbox may have planted a symlink */
    bool ssh;                    /* the sandbox can use SSH */
    /* receives a warning for each setting that is left out; may be NULL */
    ch_strvec *left_out;
} git_carry;

/* Appends the text of the sandbox's global config. */
int git_carry_settings(const git_carry *carry, const git_config *config, ch_strbuf *file,
                       ch_error *err);
/* Adds the name of each filter that changes a file on its way into the repository. */
void git_list_filters(const git_config *config, ch_strvec *names);
/* The command that git starts for such a filter. */
const char *git_filter_command(const git_config *config, const char *name);
/* Appends settings that make `git add` fail, and not add the raw file, if a filter cannot run. */
void git_require_filters(const git_config *config, ch_strbuf *file);
/* Whether the setting comes from a file inside the git dir. A repository's config can include any
 * file on the host, and nothing from such a file may reach a sandbox. */
bool git_setting_is_in(const git_setting *setting, const git_repository *repository);
/* Whether the text seems to hold a password or token. */
bool git_has_credential(const char *text);

#endif
