/* Why a machine refuses user namespaces, which bubblewrap and rootless Podman need. */
#ifndef CH_ENGINE_USERNS_H
#define CH_ENGINE_USERNS_H

/* The next step, in words that follow "To fix it, ". /proc is looked for under `root`. */
const char *userns_fix(const char *root);

#endif
