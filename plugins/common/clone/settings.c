/* Copies what a new clone needs from the project's git dir. The settings that affect commits are
 * not copied here, since each run gives those to the sandbox again (common/git/carry.h). */
#include "common/clone/draft.h"
#include "common/clone/upstream.h"
#include "common/git/carry.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#include <fnmatch.h>

enum {
    FILE_LIMIT = 16 << 20
};

static int append_to_config(const draft *clone, const ch_strbuf *text, ch_error *err)
{
    CH_AUTO_FD int fd = ch_open_below(clone->git_dir, "config", O_WRONLY | O_APPEND, 0, err);
    if (fd < 0 || ch_write_all(fd, text->data, text->length) < 0)
        return ch_fail_errno(err, "cannot write %s/config", clone->git_dir);
    return 0;
}

/* The host's git reads these in the clone, so a symlink is not copied. */
static int copy_text(const draft *clone, const char *from, const char *name, ch_error *err)
{
    CH_AUTO_STRBUF ch_strbuf text = {0};
    ch_error unreadable;
    if (draft_hides(clone, from, name) ||
        ch_read_below(from, name, FILE_LIMIT, &text, &unreadable) <= 0)
        return 0;
    return ch_write_below(clone->git_dir, name, text.data, text.length, 0644, false, err);
}

int settings_for_checkout(const draft *clone, ch_error *err)
{
    const git_repository *project = clone->project;
    CH_EACH_STRING (name, CH_LIST("shallow", "info/exclude", "info/attributes"))
        if (copy_text(clone, project->common_dir, name, err) < 0)
            return -1;
    if (!git_config_on(clone->config, "core.sparsecheckout"))
        return 0;
    CH_AUTO_STRBUF ch_strbuf text = {0};
    git_config_put(&text, "core.sparseCheckout", "true");
    if (git_config_on(clone->config, "core.sparsecheckoutcone"))
        git_config_put(&text, "core.sparseCheckoutCone", "true");
    if (copy_text(clone, project->git_dir, "info/sparse-checkout", err) < 0)
        return -1;
    return append_to_config(clone, &text, err);
}

/* Git then knows that the objects which a partial clone lacks can be fetched. */
static int mark_packs_as_partial(const draft *clone, ch_error *err)
{
    CH_AUTO char *folder = ch_path_join(clone->git_dir, "objects/pack");
    CH_AUTO_STRVEC ch_strvec names = {0};
    if (ch_list_folder(folder, &names, err) < 0)
        return -1;
    CH_EACH_STRING (name, ch_strvec_list(&names)) {
        CH_AUTO char *mark = ch_format("%.*s.promisor", (int)strcspn(name, "."), name);
        if (ch_has_suffix(name, ".pack") &&
            ch_write_below(folder, mark, "", 0, 0644, false, err) < 0)
            return -1;
    }
    return 0;
}

static bool describes_a_remote(const git_setting *item)
{
    CH_EACH_STRING (pattern, CH_LIST("remote.*.url", "remote.*.pushurl", "remote.*.fetch",
                                     "remote.*.promisor", "remote.*.partialclonefilter"))
        if (fnmatch(pattern, item->key, 0) == 0)
            return ch_equal(item->key, "remote.origin.url") || !git_has_credential(item->value);
    return false;
}

static int copy_remotes(const draft *clone, ch_error *err)
{
    CH_AUTO_STRBUF ch_strbuf text = {0};
    bool partial = false;
    for (size_t i = 0; i < clone->config->count; i++) {
        const git_setting *item = &clone->config->items[i];
        if (!item->local || item->dormant || !describes_a_remote(item) ||
            !git_setting_is_in(item, clone->project))
            continue;
        git_config_put(&text, item->key, item->value);
        partial |= ch_has_suffix(item->key, ".promisor") && git_config_on(clone->config, item->key);
    }
    if (upstream_start(clone->item, clone->project, clone->config, &text, err) < 0 ||
        (partial && mark_packs_as_partial(clone, err) < 0))
        return -1;
    return append_to_config(clone, &text, err);
}

/* Husky's hooks need the folder "_" beside them, which is not committed. */
static int copy_husky_folder(const draft *clone, ch_error *err)
{
    const char *top = clone->project->work_tree;
    const char *value = git_config_get(clone->config, "core.hookspath");
    CH_AUTO char *whole = value ? ch_path_expand(value, clone->host->paths->home, top) : NULL;
    CH_AUTO char *hooks = whole ? ch_path_normalise(whole) : NULL;
    const char *relative = hooks ? ch_path_below(hooks, top) : NULL;
    if (!relative || !*relative)
        return 0;
    CH_AUTO char *folder = ch_path_join(relative, ch_has_suffix(hooks, "/_") ? "" : "_");
    return draft_copy(clone, top, clone->tree, folder, err);
}

int settings_for_sandbox(const draft *clone, ch_error *err)
{
    const git_repository *project = clone->project;
    if (copy_remotes(clone, err) < 0 || copy_husky_folder(clone, err) < 0 ||
        draft_copy(clone, project->common_dir, clone->git_dir, "hooks", err) < 0 ||
        draft_copy(clone, project->git_dir, clone->git_dir, "git-crypt/keys", err) < 0)
        return -1;
    CH_AUTO char *keys = ch_path_join(clone->git_dir, "git-crypt");
    if (ch_exists(keys))
        clone->host->say(clone->host, CH_LEVEL_INFO,
                         "the clone is unlocked with this repository's git-crypt key; to keep the "
                         "key out, start a new one with --mount-deny .git/git-crypt");
    return 0;
}
