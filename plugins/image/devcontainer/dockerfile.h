/* What a dev container's Dockerfile may do: it gets nothing from the host but its context. */
#ifndef CH_DEVCONTAINER_DOCKERFILE_H
#define CH_DEVCONTAINER_DOCKERFILE_H

#include "util/strvec.h"

/* Returns NULL if the instruction is allowed. Otherwise returns the reason, worded to follow the
 * quoted instruction in a message. */
const char *dockerfile_objection_to(const char *instruction);
/* Whether the text can name only a stage or an image, and no file or other store of the host. */
bool dockerfile_is_reference(const char *text);
/* Copies the instructions, with the variables in each FROM replaced, so that the engine uses the
 * reference that was checked. Each of `arguments` is NAME=VALUE. */
int dockerfile_resolve_bases(const char *const *instructions, const char *const *arguments,
                             ch_strvec *resolved, ch_error *err);

#endif
