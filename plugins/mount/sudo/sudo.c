/* --sudo lets the sandbox change the image's files, as when it installs packages. The sandbox gains
 * no privilege: the image's files are made to belong to the user, and its `sudo` (see program/)
 * only makes a command believe that it is root. */
#include "common/image/layout.h"
#include "common/image/pull.h"
#include "files.h"
#include "share.h"
#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

/* The sandbox's `sudo` when --sudo is off. */
#define NO_SUDO_SCRIPT                                                                             \
    "#!/bin/sh\n"                                                                                  \
    "echo 'sudo: this sandbox has no root. To install packages, the user can start "               \
    "copilot_here with --sudo.' >&2\n"                                                             \
    "exit 1\n"

enum {
    LIST_LIMIT = 16 << 20
};

static int check_runtime(const ch_host *host, const ch_plan *plan, ch_error *err)
{
    const ch_plugin *runtime = host->runtime(host);
    const ch_engine *engine = NULL;
    if (!CH_FIRST(ch_image, host, plan))
        return ch_fail(err,
                       "it needs an image, and %s uses this machine's programs; add --image, "
                       "such as --image debian:13",
                       runtime->name);
    if (runtime->runtime->can & CH_CAN_CHANGE_IMAGE)
        return 0;
    if ((runtime->runtime->can & CH_IS_ENGINE) && host->describe_engine(host, &engine, err) < 0)
        return -1;
    if (!engine || !engine->same_kernel)
        return ch_fail(err,
                       "it does not work on %s here, which runs on another kernel or cannot "
                       "make an image writable; choose another with --runtime",
                       runtime->name);
    return 0;
}

static int contribute(const ch_host *host, ch_plan *plan, ch_error *err)
{
    const ch_value *wanted = host->value(host, "sandbox.sudo");
    if (!wanted->number)
        return 0;
    if (check_runtime(host, plan, err) < 0)
        return ch_fail_within(err, "cannot enable sudo (from %s)", wanted->origin);
    const ch_image *old = CH_FIRST(ch_image, host, plan);
    ch_image new = *old;
    new.sudo = true;
    if (host->replace(host, plan, &old->entry, &new.entry, err) < 0 ||
        CH_ADD(host, plan, err, ch_info, .name = "sudo", .json = "true") < 0 ||
        CH_ADD(host, plan, err, ch_mount, .entry.role = CH_ROLE_LAUNCHER, .target = SUDO_PROGRAM,
               .source = host->keep(host, "%s/sudo", host->paths->libexec)) < 0)
        return -1;
    return CH_ADD(host, plan, err, ch_note, CH_FROM(wanted),
                  .text = host->request->sandbox
                              ? "sudo: can change the image's files, which last with this sandbox"
                              : "sudo: can change the image's files, until this run ends");
}

static int write_lists(const ch_host *host, const ch_plan *plan, const stored_image *image,
                       ch_error *err)
{
    const char *share = host->place(plan)->share;
    CH_AUTO_STRBUF ch_strbuf mounts = {0}, read_only = {0};
    CH_EACH (ch_mount, mount, host, plan)
        if (mount->access == CH_ACCESS_READ_WRITE && mount->protection != CH_PROTECTION_NONE)
            ch_strbuf_printf(&mounts, "%s\n", mount->target);
    if (ch_read_below(image->folder, IMAGE_READ_ONLY_LIST, LIST_LIMIT, &read_only, err) < 0 ||
        ch_write_below(share, SUDO_READ_ONLY, ch_strbuf_text(&read_only), read_only.length, 0644,
                       false, err) < 0)
        return -1;
    return ch_write_below(share, SUDO_USER_MOUNTS, ch_strbuf_text(&mounts), mounts.length, 0644,
                          false, err);
}

static int prepare(const ch_host *host, ch_plan *plan, ch_error *err)
{
    const ch_place *place = host->place(plan);
    /* Where the user is root, the image's own sudo may work. */
    if (!ch_setting_on(host, "sandbox.sudo"))
        return getuid() == 0 ? 0
                             : ch_write_below(place->share, "bin/sudo", NO_SUDO_SCRIPT,
                                              strlen(NO_SUDO_SCRIPT), 0755, false, err);
    AUTO_STORED_IMAGE stored_image image = {0};
    bool has_overlay = host->runtime(host)->runtime->can & CH_CAN_CHANGE_IMAGE;
    if (image_store_open(host, CH_FIRST(ch_image, host, plan)->reference, &image, err) < 0 ||
        write_lists(host, plan, &image, err) < 0 ||
        (place->lasting ? files_by_copy
         : has_overlay  ? files_by_overlay
                        : files_by_import)(host, plan, &image, err) < 0)
        return ch_fail_within(err, "cannot enable sudo");
    return 0;
}

static int remove_sandbox(CH_UNUSED const ch_host *host, const ch_place *place,
                          CH_UNUSED const char *project, ch_error *err)
{
    CH_AUTO char *folder = ch_path_join(place->lasting, SUDO_LASTING_FOLDER);
    return ch_remove_tree(folder, err);
}

static const ch_setting settings[] = {
    CH_SETTING(.name = "sandbox.sudo", .type = CH_BOOLEAN, .fallback = "false",
               .flags = CH_SETTING_GRANT_IF_ON,
               .grant = "let the sandbox change its image's files, with sudo:",
               .help = "give the sandbox a sudo that can change the image's files"),
    PULL_SETTINGS,
    {0},
};

static const ch_option options[] = {
    CH_OPTION(.name = "--sudo", .group = "Image", .setting = "sandbox.sudo",
              .help = "let sudo install packages in the sandbox"),
    CH_OPTION(.name = "--no-sudo", .group = "Image", .setting = "sandbox.sudo", .value = "false",
              .help = "give no sudo, whatever the settings say"),
    {0},
};

static const ch_ops ops = {.size = sizeof ops,
                           .contribute = contribute,
                           .prepare = prepare,
                           .remove_sandbox = remove_sandbox};

/* The order is late, so that other plugins see the image's name before this one replaces it. */
CH_PLUGIN(.kind = CH_KIND_MOUNT, .order = 900, .name = "sudo",
          .help = "a root that can change the image's files and nothing else", .options = options,
          .settings = settings, .ops = &ops)
