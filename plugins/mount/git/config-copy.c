/*
 * The sandbox never gets a repository's real config. It gets a copy, which is mounted twice:
 * read-only in place of the real file, and writable in the share folder, where config-writer.c lets
 * git change it. Harmless changes are applied to the real config ("taken back") when a command
 * ends, and the host's own changes are merged into the copy.
 *
 * Each copy has a private folder with these files:
 *     repository  the path of the git dir
 *     before      the real config's text when the copy was last updated from it
 *     config      the copy
 *     reported    a digest of the last report, so that it is not repeated after each command
 */
#include "common/git/take_back.h"
#include "mount/git/config-writer.h"
#include "mount/git/git.h"
#include "util/digest.h"
#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#define COPIES "git-config-1" /* the number is the format's version */

/* A named sandbox keeps its copies between starts, and with them the settings that were not applied
 * to the real config, such as core.hooksPath. */
static char *copies_folder(const ch_place *place)
{
    return ch_path_join(place->lasting ? place->lasting : place->folder, COPIES);
}

static char *writable_path(const char *folder)
{
    return ch_format(CH_SANDBOX_SHARE "/git/writable/%s", ch_path_name(folder));
}

static int write_part(const char *folder, const char *name, const char *text, ch_error *err)
{
    return ch_write_below(folder, name, text, strlen(text), 0600, false, err);
}

/* If the mount makes a repository's config read-only, gives that repository's git dir. */
static char *covered_git_dir(const git_state *state, const ch_mount *mount)
{
    if (!ch_equal(mount->entry.role, CH_ROLE_COVER) || mount->access != CH_ACCESS_READ_ONLY ||
        !ch_has_suffix(mount->source, "/config"))
        return NULL;
    CH_AUTO char *git_dir = ch_path_parent(mount->source);
    struct stat status;
    return ch_list_has(ch_strvec_list(&state->common_dirs), git_dir) &&
                   lstat(mount->source, &status) == 0 && S_ISREG(status.st_mode) &&
                   status.st_size <= CONFIG_COPY_LIMIT / 2 && access(git_dir, W_OK) == 0
               ? CH_TAKE(git_dir)
               : NULL;
}

static int mount_copy(const ch_host *host, ch_plan *plan, const ch_mount *cover,
                      const char *git_dir, ch_error *err)
{
    CH_AUTO char *copies = copies_folder(host->place(plan));
    CH_AUTO char *id = ch_folder_id(git_dir);
    CH_AUTO char *folder = ch_path_join(copies, id);
    CH_AUTO char *copy = ch_path_join(folder, "config");
    CH_AUTO char *writable = writable_path(folder);
    ch_mount replaced = *cover;
    replaced.source = copy;
    replaced.stands_for = cover->source;
    if (ch_make_folders(folder, 0700, err) < 0 ||
        write_part(folder, "repository", git_dir, err) < 0 ||
        (!ch_exists(copy) && write_part(folder, "config", "", err) < 0) ||
        host->replace(host, plan, &cover->entry, &replaced.entry, err) < 0)
        return -1;
    return CH_ADD(host, plan, err, ch_mount, .entry.role = CH_ROLE_LAUNCHER, .source = copy,
                  .target = writable, .access = CH_ACCESS_READ_WRITE);
}

int config_copies_prepare(const ch_host *host, ch_plan *plan, ch_error *err)
{
    git_state *state = host->state;
    CH_EACH (ch_mount, mount, host, plan) {
        CH_AUTO char *git_dir = mount->stands_for ? NULL : covered_git_dir(state, mount);
        if (git_dir && mount_copy(host, plan, mount, git_dir, err) < 0)
            return -1;
    }
    return 0;
}

/* A copy's files, read once. */
typedef struct copy {
    const char *folder;
    ch_strbuf git_dir, before, text;
    int fd;
} copy;

static void free_copy(copy *item)
{
    ch_strbuf_free(&item->git_dir);
    ch_strbuf_free(&item->before);
    ch_strbuf_free(&item->text);
    ch_close(&item->fd);
}

/* Gives 1, or 0 if the copy has not been filled, or -1. */
static int open_copy(copy *item, ch_error *err)
{
    CH_AUTO char *path = ch_path_join(item->folder, "config");
    (void)chmod(path, 0600); /* the sandbox can change the mode */
    if (ch_read_below(item->folder, "repository", GIT_CONFIG_LIMIT, &item->git_dir, err) < 0 ||
        (item->fd = ch_open_below(item->folder, "config", O_RDWR, 0, err)) < 0)
        return -1;
    if (ch_read_all(item->fd, CONFIG_COPY_LIMIT, &item->text) < 0)
        return ch_fail_errno(err, "cannot read the sandbox's copy");
    return ch_read_below(item->folder, "before", GIT_CONFIG_LIMIT, &item->before, err);
}

/* Rewrites the copy from the real config. With `keep_changes`, the sandbox's edits are kept. */
static int bring_up_to_date(copy *item, bool keep_changes, ch_error *err)
{
    CH_AUTO_STRBUF ch_strbuf real = {0};
    CH_AUTO_STRBUF ch_strbuf merged = {0};
    int found =
        ch_read_below(ch_strbuf_text(&item->git_dir), "config", GIT_CONFIG_LIMIT, &real, err);
    if (found <= 0 || (keep_changes && ch_equal(real.data, item->before.data)))
        return found < 0 ? -1 : 0;
    const char *without_bom = ch_skip_prefix(real.data, "\xEF\xBB\xBF");
    ch_strbuf_puts(&merged, without_bom ? without_bom : real.data);
    ch_error broken; /* if the edits cannot be merged, the host's text replaces the copy */
    if (keep_changes)
        (void)git_apply_changes(item->before.data, item->text.data, &merged, &broken);
    CH_AUTO char *writable = writable_path(item->folder);
    ch_strbuf_truncate(&item->text, 0);
    ch_strbuf_printf(&item->text, CONFIG_COPY_MARK "%s\n%s", writable, ch_strbuf_text(&merged));
    ch_strbuf_truncate(&item->before, 0);
    ch_strbuf_puts(&item->before, real.data);
    if (git_rewrite_in_place(item->fd, &item->text) < 0)
        return ch_fail_errno(err, "cannot write in %s", item->folder);
    return write_part(item->folder, "before", real.data, err);
}

static bool is_mounted(const ch_host *host, const ch_plan *plan, const char *folder)
{
    CH_AUTO char *real = ch_path_resolve(folder);
    CH_EACH (ch_mount, mount, host, plan)
        if (ch_equal(mount->entry.role, CH_ROLE_COVER) && ch_path_below(mount->source, real))
            return true;
    return false;
}

static bool is_valid(const char *text)
{
    GIT_AUTO_CONFIG git_config config = {0};
    ch_error ignored;
    return ch_skip_prefix(text, CONFIG_COPY_MARK) &&
           git_config_parse(text, git_config_collect, &config, &ignored) == 0;
}

/* The copies are filled only now, since a rule may have hidden the config after `prepare`. */
int config_copies_start(const ch_host *host, const ch_plan *plan, ch_error *err)
{
    git_state *state = host->state;
    CH_AUTO char *copies = copies_folder(host->place(plan));
    CH_AUTO_STRVEC ch_strvec folders = {0};
    (void)ch_list_real_folders(copies, &folders);
    CH_EACH_STRING (folder, ch_strvec_list(&folders)) {
        CH_CLEANUP(free_copy) copy item = {.folder = folder, .fd = -1};
        bool usable = open_copy(&item, err) > 0 && is_valid(item.text.data);
        if (item.fd < 0)
            return -1;
        bool shown = is_mounted(host, plan, folder);
        if ((!usable || !shown) && ftruncate(item.fd, 0) < 0)
            return ch_fail_errno(err, "cannot write in %s", folder);
        if (!shown)
            continue;
        ch_strvec_push(&state->config_copies, folder);
        if (bring_up_to_date(&item, usable, err) < 0)
            return -1;
        CH_EACH_STRING (name, CH_LIST("config", "config.lock"))
            if (tree_watch_add(&state->watch, item.git_dir.data, name, WATCH_CONFIG, err) < 0)
                return -1;
    }
    return 0;
}

void config_copies_refresh(const ch_host *host)
{
    CH_EACH_STRING (folder, ch_strvec_list(&((git_state *)host->state)->config_copies)) {
        CH_CLEANUP(free_copy) copy item = {.folder = folder, .fd = -1};
        ch_error err;
        int filled = open_copy(&item, &err);
        if (filled < 0 || (filled && bring_up_to_date(&item, true, &err) < 0))
            host->say(host, CH_LEVEL_DEBUG, "%s", err.message);
    }
}

static void report_new(const ch_host *host, const copy *item, const ch_strvec *refused)
{
    CH_AUTO_STRBUF ch_strbuf record = {0};
    ch_error ignored; /* at worst the user is told twice */
    (void)ch_read_below(item->folder, "reported", GIT_CONFIG_LIMIT, &record, &ignored);
    CH_AUTO char *all = ch_list_join(ch_strvec_list(refused), "\n");
    CH_AUTO char *digest = ch_digest(all, strlen(all));
    if (ch_equal(record.data, digest) || (!refused->count && !record.length))
        return;
    (void)write_part(item->folder, "reported", digest, &ignored);
    const char *git_dir = item->git_dir.data;
    CH_AUTO char *folder =
        ch_has_suffix(git_dir, "/.git") ? ch_path_parent(git_dir) : ch_copy(git_dir);
    git_report_refused(host, folder, refused);
}

static int take_back_from(const ch_host *host, copy *item, ch_error *err)
{
    int filled = open_copy(item, err);
    /* An emptied copy does not mean that every setting should go. */
    if (filled <= 0 || !ch_skip_prefix(item->text.data, CONFIG_COPY_MARK))
        return filled < 0 ? -1 : 0;
    CH_AUTO char *real = realpath(item->git_dir.data, NULL);
    if (!ch_equal(real, item->git_dir.data))
        return 0;
    if (bring_up_to_date(item, true, err) < 0)
        return -1;
    GIT_AUTO_TAKE_BACK git_take_back_job job = {.before = item->before.data,
                                                .after = item->text.data,
                                                .common_dir = item->git_dir.data,
                                                .scratch = item->folder};
    int result = git_take_back(&job, err);
    report_new(host, item, &job.refused);
    return job.written ? write_part(item->folder, "before", job.written, err) : result;
}

void config_copies_take_back(const ch_host *host, const ch_place *place)
{
    CH_AUTO char *copies = copies_folder(place);
    CH_AUTO_STRVEC ch_strvec folders = {0};
    (void)ch_list_real_folders(copies, &folders);
    CH_EACH_STRING (folder, ch_strvec_list(&folders)) {
        CH_CLEANUP(free_copy) copy item = {.folder = folder, .fd = -1};
        ch_error err;
        if (take_back_from(host, &item, &err) < 0)
            host->say(host, CH_LEVEL_WARNING,
                      "the sandbox's changes to %s/config did not come back: %s; make them again "
                      "on the host",
                      ch_strbuf_text(&item.git_dir), err.message);
    }
}
