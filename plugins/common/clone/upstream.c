#include "common/clone/upstream.h"

#include "common/clone/project.h"
#include "common/git/carry.h"
#include "common/git/take_back.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

/* RECORD_UPSTREAM holds the settings under this name, since the branch's own name may change. */
#define ANY_BRANCH "branch"

/* Appends the settings of the branch `from`, as settings of the branch `to`. */
static void put_renamed(const git_config *config, const char *from, const char *to, ch_strbuf *text)
{
    CH_AUTO char *prefix = ch_format("branch.%s.", from);
    ch_strbuf_puts(text, "");
    for (size_t i = 0; i < config->count; i++) {
        const char *name = ch_skip_prefix(config->items[i].key, prefix);
        CH_AUTO char *key = name ? ch_format("branch.%s.%s", to, name) : NULL;
        if (key && !strchr(name, '.') && git_may_take_back(config, key, NULL))
            git_config_put(text, key, config->items[i].value);
    }
}

static int record(const branch *item, const git_config *config, const char *name, ch_error *err)
{
    CH_AUTO_STRBUF ch_strbuf text = {0};
    put_renamed(config, name, ANY_BRANCH, &text);
    return record_set(item, RECORD_UPSTREAM, text.data, err);
}

int upstream_start(const branch *item, const git_repository *repository, const git_config *project,
                   ch_strbuf *text, ch_error *err)
{
    GIT_AUTO_CONFIG git_config safe = {0};
    for (size_t i = 0; i < project->count; i++) {
        const git_setting *setting = &project->items[i];
        if (ch_skip_prefix(setting->key, "branch.") && strstr(setting->key, item->name) &&
            git_setting_is_in(setting, repository) &&
            git_may_take_back(project, setting->key, setting->value) &&
            git_config_collect(&safe, setting->key, setting->value, err) < 0)
            return -1;
    }
    put_renamed(&safe, item->name, item->name, text);
    return record(item, &safe, item->name, err);
}

/* Sets the project's remote-tracking ref after a push from the clone, or git would report the new
 * upstream as "gone". Only the sandbox says what was pushed, so a ref that the user has fetched is
 * never moved. */
static void note_push(const ch_host *host, const branch *item, const git_config *clone,
                      const char *name, const char *pushed)
{
    CH_AUTO char *remote_key = ch_format("branch.%s.remote", name);
    CH_AUTO char *merge_key = ch_format("branch.%s.merge", name);
    CH_AUTO char *own_ref = ch_format("refs/heads/%s", name);
    const char *remote = git_config_get(clone, remote_key);
    if (!remote || !git_is_branch_name(remote) ||
        !ch_equal(git_config_get(clone, merge_key), own_ref))
        return;
    CH_AUTO char *url_key = ch_format("remote.%s.url", remote);
    CH_AUTO char *ref = ch_format("refs/remotes/%s/%s", remote, name);
    CH_AUTO char *prefix = ch_format("%s ", ref);
    CH_AUTO char *entry = ch_format("%s%s", prefix, pushed);
    const char *recorded = record_get(host, item, RECORD_PUSHED);
    const char *last = recorded ? ch_skip_prefix(recorded, prefix) : NULL;
    ch_error ignored;
    if (ch_equal(last, pushed) ||
        project_git(item, CH_LIST("config", "--get", url_key), -1, NULL, &ignored) != 0 ||
        project_check(item, &ignored) < 0)
        return;
    if (project_git(item, CH_LIST("update-ref", "--no-deref", ref, pushed, last ? last : ""), -1,
                    NULL, &ignored) == 0)
        (void)record_set(item, RECORD_PUSHED, entry, &ignored);
}

static int take_back_settings(const ch_host *host, const branch *item, const git_config *clone,
                              const char *name, const char *target, ch_error *err)
{
    const char *recorded = record_get(host, item, RECORD_UPSTREAM);
    GIT_AUTO_CONFIG git_config last = {0};
    CH_AUTO_STRBUF ch_strbuf before = {0}, after = {0};
    if (git_config_parse(recorded ? recorded : "", git_config_collect, &last, err) < 0)
        return -1;
    put_renamed(&last, ANY_BRANCH, target, &before);
    put_renamed(clone, name, target, &after);
    if (ch_equal(before.data, after.data))
        return 0;
    GIT_AUTO_TAKE_BACK git_take_back_job job = {.before = before.data,
                                                .after = after.data,
                                                .common_dir = item->repository,
                                                .scratch = item->folder};
    int result = git_take_back(&job, err);
    git_report_refused(host, item->repository, &job.refused);
    return result < 0 ? -1 : record(item, clone, name, err);
}

int upstream_take_back(const ch_host *host, const branch *item, const char *name, const char *tip,
                       const char *pushed, ch_error *err)
{
    CH_AUTO_STRBUF ch_strbuf text = {0};
    GIT_AUTO_CONFIG git_config clone = {0};
    if (ch_read_below(item->tree, ".git/config", GIT_CONFIG_LIMIT, &text, err) < 0 ||
        git_config_parse(ch_strbuf_text(&text), git_config_collect, &clone, err) < 0)
        return -1;
    if (!strstr(ch_strbuf_text(&text), "[branch") && !record_get(host, item, RECORD_UPSTREAM))
        return 0;
    const char *delivered = record_get(host, item, RECORD_TARGET);
    const char *target = delivered ? delivered : item->name;
    CH_AUTO_STRVEC ch_strvec refs = {0};
    if (project_refs(item, &refs, err) < 0)
        return -1;
    CH_AUTO char *exists = commit_of_branch(&refs, target);
    if (!exists)
        return 0;
    if (pushed && project_is_ancestor(item, pushed, tip))
        note_push(host, item, &clone, name, pushed);
    return take_back_settings(host, item, &clone, name, target, err);
}
