#include "common/git/config.h"

#include "common/git/glob.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

enum {
    SETTING_LIMIT = 100000
};

/* The file being read. */
typedef struct source {
    git_config *config;
    const git_repository *repository;
    const char *home;
    const char *path, *folder;
    const ch_strvec *urls; /* of the repository's remotes */
    bool local, dormant;   /* as in git_setting */
} source;

int git_config_collect(void *data, const char *key, const char *value, ch_error *err)
{
    git_config *config = data;
    if (config->count == SETTING_LIMIT)
        return ch_fail(err, "there are more than %d settings", SETTING_LIMIT);
    /* The array holds 2^n - 1 items, so it is full when the count is such a number. */
    if ((config->count & (config->count + 1)) == 0)
        config->items = ch_resize(config->items, 2 * config->count + 1, sizeof *config->items);
    config->items[config->count++] = (git_setting){.key = ch_copy(key), .value = ch_copy(value)};
    return 0;
}

static bool matches_folder(const char *pattern, const char *text, bool any_case)
{
    CH_AUTO char *whole = ch_format("%s%s", pattern, ch_has_suffix(pattern, "/") ? "**" : "");
    CH_AUTO char *subject = ch_copy(text);
    return any_case ? git_glob_match(ch_lower(whole), ch_lower(subject))
                    : git_glob_match(whole, subject);
}

static bool git_dir_matches(const source *from, const char *pattern, bool any_case)
{
    const char *relative = ch_skip_prefix(pattern, "./");
    CH_AUTO char *whole = relative ? ch_format("%s/%s", from->folder, relative)
                                   : ch_path_expand(pattern, from->home, "/**");
    return matches_folder(whole, from->repository->git_dir, any_case);
}

static bool condition_holds(const source *from, const char *condition)
{
    const char *pattern = NULL;
    if (!from->repository)
        return false;
    if ((pattern = ch_skip_prefix(condition, "gitdir:")))
        return git_dir_matches(from, pattern, false);
    if ((pattern = ch_skip_prefix(condition, "gitdir/i:")))
        return git_dir_matches(from, pattern, true);
    if ((pattern = ch_skip_prefix(condition, "onbranch:"))) {
        CH_AUTO char *branch = git_current_branch(from->repository->git_dir);
        return branch && matches_folder(pattern, branch, false);
    }
    if ((pattern = ch_skip_prefix(condition, "hasconfig:remote.*.url:")))
        CH_EACH_STRING (url, ch_strvec_list(from->urls))
            if (git_glob_match(pattern, url))
                return true;
    return false;
}

static git_config_handler add_setting;

static int read_file(source from, const char *path, ch_error *err)
{
    if (from.config->files.count == GIT_CONFIG_FILES)
        return ch_fail(err, "more than %d files are included; look for a loop", GIT_CONFIG_FILES);
    ch_strvec_push(&from.config->files, path);
    /* Like git, skip /dev/null, and a file of the user's that cannot be read. */
    if (ch_equal(path, "/dev/null") || (!from.local && access(path, R_OK) < 0))
        return 0;
    CH_AUTO_STRBUF ch_strbuf text = {0};
    int found = ch_read_file(path, GIT_CONFIG_LIMIT, &text, err);
    if (found <= 0)
        return found;
    if (strlen(text.data) != text.length)
        return ch_fail(err, "%s: it holds a NUL byte; correct it", path);
    CH_AUTO char *folder = ch_path_parent(path);
    from.path = path;
    from.folder = folder;
    if (git_config_parse(text.data, add_setting, &from, err) < 0)
        return ch_fail_within(err, "%s", path);
    return 0;
}

static int add_setting(void *data, const char *key, const char *value, ch_error *err)
{
    source from = *(const source *)data;
    if (git_config_collect(from.config, key, value, err) < 0)
        return -1;
    git_setting *added = &from.config->items[from.config->count - 1];
    added->origin = ch_copy(from.path);
    added->local = from.local;
    added->dormant = from.dormant;

    CH_AUTO char *condition = git_config_subsection(key, "includeif", "path");
    if ((!condition && !ch_equal(key, "include.path")) || !*value)
        return 0;
    from.dormant = from.dormant || (condition && !condition_holds(&from, condition));
    CH_AUTO char *path = ch_path_expand(value, from.home, from.folder);
    ch_error ignored; /* git does not read an inactive include, so its errors do not count */
    if (read_file(from, path, from.dormant ? &ignored : err) < 0 && !from.dormant)
        return -1;
    return from.config->files.count == GIT_CONFIG_FILES
               ? ch_fail(err, "more than %d files are included; look for a loop", GIT_CONFIG_FILES)
               : 0;
}

static int collect_url(void *urls, const char *key, const char *value, CH_UNUSED ch_error *err)
{
    CH_AUTO char *remote = git_config_subsection(key, "remote", "url");
    if (remote)
        ch_strvec_push(urls, value);
    return 0;
}

static void list_user_files(const char *home, ch_strvec *paths)
{
    const char *system = ch_getenv("GIT_CONFIG_SYSTEM");
    const char *global = ch_getenv("GIT_CONFIG_GLOBAL");
    const char *xdg = ch_getenv("XDG_CONFIG_HOME");
    if (!ch_getenv("GIT_CONFIG_NOSYSTEM"))
        ch_strvec_push(paths, system ? system : "/etc/gitconfig");
    if (global) {
        ch_strvec_push(paths, global);
        return;
    }
    ch_strvec_pushf(paths, "%s%s/git/config", xdg ? xdg : home, xdg ? "" : "/.config");
    ch_strvec_pushf(paths, "%s/.gitconfig", home);
}

int git_config_load(git_config *config, const char *home, const git_repository *repository,
                    ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec urls = {0};
    CH_AUTO_STRVEC ch_strvec paths = {0};
    source from = {.config = config, .repository = repository, .home = home, .urls = &urls};
    CH_AUTO char *shared = repository ? ch_path_join(repository->common_dir, "config") : NULL;
    CH_AUTO_STRBUF ch_strbuf text = {0};
    /* The user's includes may depend on the remotes' URLs, so read those first. Errors in that file
     * are reported when it is read again below. */
    if (shared && ch_read_file(shared, GIT_CONFIG_LIMIT, &text, err) > 0)
        (void)git_config_parse(text.data, collect_url, &urls, err);

    list_user_files(home, &paths);
    CH_EACH_STRING (path, ch_strvec_list(&paths))
        if (read_file(from, path, err) < 0)
            return -1;
    if (!repository)
        return 0;
    from.local = true;
    if (read_file(from, shared, err) < 0)
        return -1;
    if (!git_config_on(config, "extensions.worktreeconfig"))
        return 0;
    CH_AUTO char *own = ch_path_join(repository->git_dir, "config.worktree");
    return read_file(from, own, err);
}

int git_config_load_file(git_config *config, const char *home, const git_repository *repository,
                         const char *path, ch_error *err)
{
    const ch_strvec urls = {0};
    const source from = {.config = config, .repository = repository, .home = home, .urls = &urls};
    return read_file(from, path, err);
}

const char *git_config_get_trusted(const git_config *config, const char *key)
{
    for (size_t i = config->count; i-- > 0;) {
        const git_setting *item = &config->items[i];
        if (!item->dormant && !item->local && ch_equal(item->key, key))
            return item->value;
    }
    return NULL;
}

const char *git_config_get(const git_config *config, const char *key)
{
    for (size_t i = config->count; i-- > 0;)
        if (!config->items[i].dormant && ch_equal(config->items[i].key, key))
            return config->items[i].value;
    return NULL;
}

bool git_config_on(const git_config *config, const char *key)
{
    const char *value = git_config_get(config, key);
    return value && !ch_list_has_any_case(CH_LIST("", "0", "false", "no", "off"), value);
}

char *git_config_remote_url(const git_config *config, const char *remote)
{
    CH_AUTO char *key = ch_format("remote.%s.url", remote);
    const char *url = NULL;
    for (size_t i = 0; i < config->count && !url; i++)
        if (!config->items[i].dormant && ch_equal(config->items[i].key, key))
            url = config->items[i].value;
    char *best = ch_copy(url);
    for (size_t i = 0, longest = 0; url && i < config->count; i++) {
        const git_setting *item = &config->items[i];
        CH_AUTO char *base = git_config_subsection(item->key, "url", "insteadof");
        const char *rest = base && !item->dormant ? ch_skip_prefix(url, item->value) : NULL;
        if (rest && strlen(item->value) > longest) {
            longest = strlen(item->value);
            free(best);
            best = ch_format("%s%s", base, rest);
        }
    }
    return best;
}

void git_config_free(git_config *config)
{
    for (size_t i = 0; i < config->count; i++) {
        free(config->items[i].key);
        free(config->items[i].value);
        free(config->items[i].origin);
    }
    free(config->items);
    ch_strvec_free(&config->files);
    *config = (git_config){0};
}
