/*
 * Reading a plugin's structs. Their `size` cannot be trusted alone: a plugin that starts from a
 * copy of one of ours has our size in a struct of its own, shorter length. So the ABI version that
 * the plugin was built for also limits what is read.
 */
#ifndef CH_CORE_ABI_H
#define CH_CORE_ABI_H

#include "util/base.h"

enum abi_struct {
    ABI_ch_agent,
    ABI_ch_build,
    ABI_ch_file,
    ABI_ch_ops,
    ABI_ch_option,
    ABI_ch_pin,
    ABI_ch_plugin,
    ABI_ch_runtime_ops,
    ABI_ch_setting,
};

/* A lasting copy at our own size, with zeros in the fields that the plugin does not have. */
#define ABI_COPY(type, minor, pointer) ((type *)abi_copy(ABI_##type, (minor), (pointer)))

void *abi_copy(enum abi_struct which, unsigned minor, const void *sized)
    __attribute__((returns_nonnull));
/* The length of the struct in a plugin that was built for that minor version. */
size_t abi_length(enum abi_struct which, unsigned minor, const void *sized);

#endif
