/* What the plan's rules hide, for code that copies the user's files and so cannot rely on mounts.
 */
#ifndef CH_TREE_HIDDEN_H
#define CH_TREE_HIDDEN_H

#include "util/strvec.h"

/* Adds the absolute patterns that a rule stands for, in the syntax of common/git/glob.h. */
void tree_hide_patterns(const ch_host *host, const ch_hide *hide, ch_strvec *patterns);
/* Adds the absolute path of everything that the plan's rules hide in a resolved folder. A symlink
 * that matches hides its target, and a folder that cannot be searched is hidden whole. */
int tree_hidden_paths(const ch_host *host, const ch_plan *plan, const char *root, ch_strvec *paths,
                      ch_error *err);

#endif
