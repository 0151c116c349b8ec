/* Gives a sandbox what builds need: lasting package caches and, with no image, the user's tools. */
#include "caches.h"
#include "installed.h"
#include "pnpm.h"
#include "util/entries.h"
#include "util/file.h"

/* This waits for the runtime's mounts and the user's, to stay out of their way. */
static int adjust(const ch_host *host, ch_plan *plan, ch_error *err)
{
    bool has_image = host->runtime(host)->runtime->can & CH_CAN_IMAGES;
    if (!has_image && ch_setting_on(host, "toolchain.host") && installed_add(host, plan, err) < 0)
        return -1;
    /* uv would warn that it cannot make hard links, as the project is a mount of its own. */
    if (CH_ADD(host, plan, err, ch_variable, .name = "UV_LINK_MODE", .value = "copy",
               .join = CH_JOIN_IF_UNSET) < 0 ||
        pnpm_add(host, plan, err) < 0)
        return -1;
    return ch_setting_on(host, "toolchain.caches") ? caches_add(host, plan, err) : 0;
}

static int prepare(const ch_host *host, ch_plan *plan, ch_error *err)
{
    return caches_prepare(host, plan, err) < 0 ? -1 : pnpm_prepare(host, plan, err);
}

static int uninstall(const ch_host *host, bool purge, ch_error *err)
{
    return purge ? ch_remove_tree(caches_root(host), err) : 0;
}

static const ch_setting settings[] = {
    CH_SETTING(.name = "toolchain.caches", .type = CH_BOOLEAN, .fallback = "true",
               .flags = CH_SETTING_GRANT_IF_ON, .grant = "keep package caches between runs:",
               .help = "keep each project's package caches between runs"),
    CH_SETTING(.name = "toolchain.host", .type = CH_BOOLEAN, .fallback = "true",
               .flags = CH_SETTING_GRANT_IF_ON, .grant = "show your toolchains to the sandbox:",
               .help = "where there is no image, show the toolchains on your PATH read-only"),
    CH_SETTING(.name = "toolchain.folder", .flags = CH_SETTING_LIST | CH_SETTING_NOT_LOCAL,
               .help = "one more toolchain's folder to show where there is no image"),
    CH_SETTING(.name = "toolchain.private", .flags = CH_SETTING_LIST, .check = private_check,
               .help = "a folder such as node_modules, of which the sandbox keeps its own"),
    {0},
};

static const ch_option options[] = {
    CH_OPTION(.name = "--mount-private", .argument = "FOLDER", .flags = CH_OPTION_PATH,
              .group = "Mounts", .setting = "toolchain.private",
              .help = "let the sandbox keep its own copy of a folder, such as .venv"),
    {0},
};

static const ch_ops ops = {.size = sizeof ops,
                           .contribute = private_add,
                           .adjust = adjust,
                           .prepare = prepare,
                           .uninstall = uninstall};

CH_PLUGIN(.kind = CH_KIND_MOUNT, .order = 50, .name = "toolchain",
          .help = "package caches, and the user's toolchains", .options = options,
          .settings = settings, .ops = &ops)
