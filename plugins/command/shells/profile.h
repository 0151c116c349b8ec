/* Edits the text of a shell's profile. "Our block" is the lines between our two marker comments.
 * "The original" is the .NET tool of the same name, which this program replaces. */
#ifndef CH_SHELLS_PROFILE_H
#define CH_SHELLS_PROFILE_H

#include "util/base.h"

/* Gives the text with `body` in our block, which stays where it is or else goes at the end. A NULL
 * body removes the block. All other bytes are kept. */
char *profile_with_block(const char *text, const char *body);
/* Gives the text without the original's block, and without the lines that load it. */
char *profile_without_original(const char *text);
/* Whether a line that is not a comment still names the original's script. */
bool profile_names_original(const char *text);

#endif
