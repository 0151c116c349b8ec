/* A build's context is a private copy, so that the engine follows no symlink and sees no secret. */
#ifndef CH_DEVCONTAINER_CONTEXT_H
#define CH_DEVCONTAINER_CONTEXT_H

#include "config.h"

/* Copies the folder `relative` below `root`, without the absolute paths in `hidden`. */
int context_copy(const char *root, const char *relative, const char *const *hidden,
                 const char *into, ch_error *err);
/* Writes those of config->files that are in `folder`, with the content that was approved. */
int context_write_kept(const struct config *config, const char *folder, const char *into,
                       ch_error *err);
/* Adds the paths that no build may see. Fails if the Dockerfile or a local feature is hidden. */
int context_list_hidden(const ch_host *host, const ch_plan *plan, const struct config *config,
                        ch_strvec *hidden, ch_error *err);
/* Adds the patterns of hidden paths to the inputs that name the image. A new pattern then causes a
 * rebuild, since the old image may contain a file that is now hidden. */
void context_describe_hiding(const ch_host *host, const ch_plan *plan, ch_strbuf *inputs);
/* Whether the Dockerfile copies anything. */
bool context_is_read(const struct config *config);
/* Makes the context of the Dockerfile's build. */
int context_make(const struct config *config, const ch_strvec *hidden, const char *into,
                 ch_error *err);

#endif
