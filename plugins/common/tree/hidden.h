/* Lists the paths that the plan's rules hide. Code that copies the user's files needs this, because
 * the mounts that hide those paths exist only inside a sandbox. */
#ifndef CH_TREE_HIDDEN_H
#define CH_TREE_HIDDEN_H

#include "util/strvec.h"

/* Adds the absolute patterns that a rule stands for, in the syntax of common/git/glob.h. */
void tree_hide_patterns(const ch_host *host, const ch_hide *hide, ch_strvec *patterns);
/* Adds the absolute path of everything that the plan's rules hide in `root`, a path with no
 * symlinks. For a symlink that matches, its target is added. A folder that cannot be searched is
 * added as a whole, since it may hold a match. */
int tree_hidden_paths(const ch_host *host, const ch_plan *plan, const char *root, ch_strvec *paths,
                      ch_error *err);

#endif
