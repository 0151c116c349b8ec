/* The text of a shell's profile: our block, and what the original copilot_here left there. */
#ifndef CH_SHELLS_PROFILE_H
#define CH_SHELLS_PROFILE_H

#include "util/base.h"

/* Gives the text with `body` in our block, which stays where it is or else goes at the end. A NULL
 * body removes the block. All other bytes are kept. */
char *profile_with_block(const char *text, const char *body);
/* Gives the text without the original's block, and without the lines that load it. */
char *profile_without_original(const char *text);
/* Whether a line that is no comment still names the original's script. */
bool profile_names_original(const char *text);

#endif
