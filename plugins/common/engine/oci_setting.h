/* The setting that names an engine's OCI runtime. Each plugin that reads it declares it. */
#ifndef CH_ENGINE_OCI_SETTING_H
#define CH_ENGINE_OCI_SETTING_H

#include "util/base.h"

#define OCI_NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

/* Accepts only a plain name. With a path, the engine would run any program outside the sandbox. */
static inline int check_oci_name(CH_UNUSED const ch_host *host, const char *name, ch_error *err)
{
    if (*name && !strchr(".-", *name) && !name[strspn(name, OCI_NAME_CHARACTERS)])
        return 0;
    return ch_fail(err,
                   "\"%s\" is not the name of an OCI runtime; give a name that the engine knows, "
                   "such as runsc",
                   name);
}

#define OCI_RUNTIME_SETTING                                                                        \
    CH_SETTING(.name = "engine.oci_runtime", .unset = "auto", .check = check_oci_name,             \
               .grant = "have the engine run the sandbox with the OCI runtime",                    \
               .help = "the OCI runtime under Docker or Podman, such as runsc, kata or krun")

#endif
