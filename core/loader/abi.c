#include "abi.h"

#include "base/keep.h"

#define END_OF(type, field) (offsetof(type, field) + sizeof(__typeof__(((type *)0)->field)))
#define STRUCT(type, last_in_1_0) [ABI_##type] = {END_OF(type, last_in_1_0), sizeof(type)}

/* The length of each struct in each minor version. A new minor version adds a column. */
static const size_t lengths[][CH_ABI_MINOR + 1] = {
    STRUCT(ch_agent, plugin),     STRUCT(ch_build, target),
    STRUCT(ch_file, describe),    STRUCT(ch_ops, import_config),
    STRUCT(ch_option, only_with), STRUCT(ch_pin, first),
    STRUCT(ch_plugin, runtime),   STRUCT(ch_runtime_ops, prune_images),
    STRUCT(ch_setting, check),
};
_Static_assert(CH_ABI_MINOR == 1, "add a column to the table of lengths");

size_t abi_length(enum abi_struct which, unsigned minor, const void *sized)
{
    size_t stated = sized ? *(const uint32_t *)sized : 0;
    return stated < lengths[which][minor] ? stated : lengths[which][minor];
}

void *abi_copy(enum abi_struct which, unsigned minor, const void *sized)
{
    size_t ours = lengths[which][CH_ABI_MINOR];
    size_t theirs = abi_length(which, minor, sized);
    uint32_t *copy = keep_alloc(ours);
    if (theirs)
        memcpy(copy, sized, theirs);
    *copy = (uint32_t)ours;
    return copy;
}
