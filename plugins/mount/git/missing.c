/* Warns at the start about programs, files and git features that the repository uses and the
 * sandbox lacks. */
#include "common/git/carry.h"
#include "common/store/platform.h"
#include "common/store/side.h"
#include "mount/git/git.h"
#include "util/digest.h"
#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

enum {
    FILE_LIMIT = 1 << 20,
    NEED_LIMIT = 32,
    FILE_WARNING_LIMIT = 5,
    GIT_SECONDS = 10,
};

/* The list of needed programs is a ch_strvec with these three strings for each. */
enum {
    PROGRAM,
    ALTERNATIVE, /* another program that would do as well, or "" */
    SENTENCE,    /* the warning if both are missing */
    FIELDS,
};

static const struct {
    const char *key, *value, *feature;
    unsigned long minor; /* git 2.`minor` is the first version that supports it */
} formats[] = {
    {"extensions.refstorage", "reftable", "the reftable format", 45},
    {"extensions.relativeworktrees", "true", "relative worktrees", 48},
    {"extensions.objectformat", "sha256", "SHA-256", 29},
};

/* ---- What the sandbox has -------------------------------------------------------------------- */

static bool is_mounted(const ch_host *host, const ch_plan *plan, const char *path)
{
    CH_AUTO char *real = ch_path_resolve(path);
    CH_EACH (ch_mount, mount, host, plan)
        if (mount->access != CH_ACCESS_HIDDEN &&
            ch_path_below(real, mount->stands_for ? mount->stands_for : mount->source))
            return true;
    return false;
}

/* The host's file that a mount puts on the sandbox's PATH under this name, or NULL. */
static char *find_in_mounts(const ch_host *host, const ch_plan *plan, const char *name,
                            const ch_mount **holder)
{
    CH_AUTO_STRVEC ch_strvec folders = {0};
    bool whole = false;
    CH_EACH (ch_variable, variable, host, plan) {
        if (!ch_equal(variable->name, "PATH") || !variable->value)
            continue;
        ch_strvec_split(&folders, variable->value, ":");
        whole |= variable->join == CH_JOIN_REPLACE;
    }
    if (!whole) /* the rest is the image's */
        ch_strvec_push(&folders, "/usr/local/bin", "/usr/bin");
    CH_EACH_STRING (folder, ch_strvec_list(&folders)) {
        CH_AUTO char *inside = ch_path_join(folder, name);
        *holder = ch_mount_holding(host, plan, inside);
        CH_AUTO char *path =
            *holder ? ch_path_join((*holder)->source, ch_path_below(inside, (*holder)->target))
                    : ch_copy(inside);
        if (access(path, X_OK) == 0 && is_mounted(host, plan, path) &&
            !ch_path_below(inside, CH_SANDBOX_SHARE))
            return CH_TAKE(path);
    }
    return NULL;
}

static bool has_program(const ch_host *host, const ch_plan *plan, const ch_strvec *in_image,
                        const char *program)
{
    if (!*program || ch_list_has(ch_strvec_list(in_image), program))
        return *program;
    if (*program == '/') {
        CH_AUTO char *folder = ch_path_parent(program);
        const ch_mount *own = ch_mount_holding(host, plan, program);
        return (own && ch_equal(own->target, program)) ||
               (access(program, X_OK) == 0 && is_mounted(host, plan, folder));
    }
    const ch_mount *holder;
    CH_AUTO char *found = find_in_mounts(host, plan, program, &holder);
    return found;
}

static int ask_image_for_version(const ch_host *host, const ch_image *image, ch_strbuf *answer,
                                 ch_error *err)
{
    const ch_image_facts *facts;
    if (host->inspect_image(host, image->reference, &facts, err) < 0 || !facts->id)
        return -1;
    CH_AUTO char *digest = ch_digest(facts->id, strlen(facts->id));
    CH_AUTO char *path = ch_format("%s/git-versions/%s", host->paths->cache, digest);
    ch_plan *plan;
    if (ch_read_file(path, FILE_LIMIT, answer, err) > 0)
        return 0;
    if (side_plan(host, image->reference, CH_LIST("git", "--version"), &plan, err) < 0 ||
        side_run(host, plan, false, answer, err) < 0)
        return -1;
    return ch_write_file(path, ch_strbuf_text(answer), 0600, false, err);
}

/* Gives N for the sandbox's git 2.N, or 0 if that is not known. */
static unsigned long git_minor_version(const ch_host *host, const ch_plan *plan)
{
    CH_AUTO_STRBUF ch_strbuf answer = {0};
    const ch_mount *holder = NULL;
    CH_AUTO char *git = find_in_mounts(host, plan, "git", &holder);
    const ch_image *image = ch_image_of(host, plan);
    ch_error unknown;
    /* A program from any mount but the system's may be the project's, and is not run. */
    if (git && holder && ch_equal(holder->entry.role, CH_ROLE_SYSTEM))
        (void)ch_run(&(ch_process){.argv = CH_LIST(git, "--version")}, GIT_SECONDS, &answer,
                     &unknown);
    else if (!git && image)
        (void)ask_image_for_version(host, image, &answer, &unknown);
    const char *minor = ch_skip_prefix(ch_strbuf_text(&answer), "git version 2.");
    return minor ? strtoul(minor, NULL, 10) : 0;
}

/* ---- What the repository needs --------------------------------------------------------------- */

static void check_formats(const ch_host *host, const ch_plan *plan)
{
    const git_state *state = host->state;
    for (size_t i = 0; i < CH_COUNT(formats); i++) {
        if (!ch_equal(git_config_get(&state->config, formats[i].key), formats[i].value))
            continue;
        unsigned long minor = git_minor_version(host, plan);
        if (minor && minor < formats[i].minor)
            host->say(host, CH_LEVEL_WARNING,
                      "this repository uses %s, which needs git 2.%lu, and the sandbox has 2.%lu; "
                      "use an image with a newer git, or --branch",
                      formats[i].feature, formats[i].minor, minor);
    }
}

static void add_need(ch_strvec *needs, const char *program, const char *alternative, char *sentence)
{
    /* Skip a relative path, which is in the work tree, and shell syntax, which we cannot
     * resolve. */
    bool checkable = (*program == '/' || !strchr(program, '/')) && !strpbrk(program, "$=(~`{\n");
    for (size_t i = 0; i < needs->count; i += FIELDS)
        checkable = checkable && !ch_equal(needs->items[i + PROGRAM], program);
    if (checkable && needs->count < (size_t)NEED_LIMIT * FIELDS)
        ch_strvec_push(needs, program, alternative, sentence);
    free(sentence);
}

/* Many users have filters for all repositories, so only those that this one seems to use count. */
static bool uses_filter(const git_state *state, const char *name)
{
    const git_repository *repository = &state->repository;
    CH_AUTO char *key = ch_format("filter.%s.clean", name);
    CH_AUTO char *attribute = ch_format("filter=%s", name);
    CH_AUTO char *lfs_objects = ch_path_join(repository->common_dir, "lfs/objects");
    CH_AUTO_STRVEC ch_strvec stored = {0};
    CH_AUTO_STRBUF ch_strbuf text = {0};
    ch_error ignored;
    (void)ch_read_below(repository->work_tree, ".gitattributes", FILE_LIMIT, &text, &ignored);
    (void)ch_read_below(repository->common_dir, "info/attributes", FILE_LIMIT, &text, &ignored);
    if (ch_equal(name, "lfs"))
        (void)ch_list_folder(lfs_objects, &stored, &ignored);
    return strstr(ch_strbuf_text(&text), attribute) || stored.count ||
           !ch_equal(git_config_get(&state->config, key),
                     git_config_get_trusted(&state->config, key));
}

static void list_filter_needs(const git_state *state, ch_strvec *needs)
{
    CH_AUTO_STRVEC ch_strvec names = {0};
    git_list_filters(&state->config, &names);
    for (size_t i = 0; i < names.count && i < NEED_LIMIT; i++) {
        CH_AUTO_STRVEC ch_strvec words = {0};
        ch_error ignored;
        (void)ch_strvec_split_quoted(&words, git_filter_command(&state->config, names.items[i]),
                                     &ignored);
        if (words.count && uses_filter(state, names.items[i]))
            add_need(needs, words.items[0], "",
                     ch_format("git's filter \"%s\" needs %s, which the sandbox does not have, so "
                               "git will refuse to add or check out that filter's files; install "
                               "it in the image, or on the host for bubblewrap",
                               names.items[i], words.items[0]));
    }
}

static void list_hook_needs(const char *path, ch_strvec *needs)
{
    static const char advice[] = "which the sandbox does not have, so that hook will fail; install "
                                 "it in the image or mount it, or use git's --no-verify";
    CH_AUTO_STRBUF ch_strbuf script = {0};
    ch_error ignored;
    if (access(path, X_OK) < 0 || ch_read_file(path, FILE_LIMIT, &script, &ignored) <= 0 ||
        !ch_skip_prefix(script.data, "#!"))
        return;
    const char *hook = ch_path_name(path);
    CH_AUTO char *first_line = ch_copy_n(script.data + 2, strcspn(script.data + 2, "\n"));
    CH_AUTO_STRVEC ch_strvec words = {0};
    ch_strvec_split(&words, first_line, " \t");
    const char *interpreter = words.count ? words.items[0] : "/bin/sh";
    if (words.count > 1 && ch_has_suffix(interpreter, "/env"))
        interpreter = words.items[words.count > 2 && *words.items[1] == '-' ? 2 : 1];
    if (!ch_list_has(CH_LIST("sh", "/bin/sh"), interpreter))
        add_need(needs, interpreter, "",
                 ch_format("git's %s hook needs %s, %s", hook, interpreter, advice));

    /* The hook that pre-commit writes tries the Python that installed it, and then the PATH. */
    const char *python = strstr(script.data, "\nINSTALL_PYTHON=");
    if (python) {
        python += strlen("\nINSTALL_PYTHON=");
        python += *python == '\'';
        CH_AUTO char *program = ch_copy_n(python, strcspn(python, "'\n"));
        /* The system's Python says nothing about whether the image has pre-commit. */
        add_need(needs, "pre-commit", ch_skip_prefix(program, "/usr/") ? "" : program,
                 ch_format("git's %s hook needs pre-commit, from %s or the PATH, %s", hook, program,
                           advice));
    }
}

static int check_programs(const ch_host *host, const ch_plan *plan, ch_error *err)
{
    const git_state *state = host->state;
    const char *hooks_path = git_config_get(&state->config, "core.hookspath");
    CH_AUTO char *folder =
        hooks_path ? ch_path_expand(hooks_path, host->paths->home, state->repository.work_tree)
                   : ch_path_join(state->repository.common_dir, "hooks");
    CH_AUTO_STRVEC ch_strvec needs = {0}, hooks = {0}, asked = {0};
    list_filter_needs(state, &needs);
    if (!hooks_path || is_mounted(host, plan, folder))
        git_list_hooks(folder, &hooks);
    for (size_t i = 0; i < hooks.count && i < NEED_LIMIT; i++)
        list_hook_needs(hooks.items[i], &needs);

    CH_CLEANUP(platform_facts_free) platform_facts image = {0};
    for (size_t i = 0; i < needs.count; i += FIELDS)
        ch_strvec_push(&asked, needs.items[i + PROGRAM]);
    const ch_image *to_probe = asked.count ? ch_image_of(host, plan) : NULL;
    if (to_probe && platform_probe(host, to_probe, ch_strvec_list(&asked), NULL, &image, err) < 0)
        return -1;
    for (size_t i = 0; i < needs.count; i += FIELDS)
        if (!has_program(host, plan, &image.found, needs.items[i + PROGRAM]) &&
            !has_program(host, plan, &image.found, needs.items[i + ALTERNATIVE]))
            host->say(host, CH_LEVEL_WARNING, "%s", needs.items[i + SENTENCE]);
    return 0;
}

/* Warns about files that git's settings name and that are not mounted. A file named by a
 * repository's config is never copied in, since that config is not trusted. Nor is the user's own
 * hooks folder, since the programs that its hooks run would be missing. */
static void check_files(const ch_host *host, const ch_plan *plan)
{
    const git_state *state = host->state;
    for (size_t i = 0, warnings = 0; i < state->config.count && warnings < FILE_WARNING_LIMIT;
         i++) {
        const git_setting *item = &state->config.items[i];
        bool include = ch_equal(item->key, "include.path") && item->origin;
        bool file = ch_list_has(
            CH_LIST("core.excludesfile", "core.attributesfile", "commit.template"), item->key);
        if (!(item->local && (include || file)) && !ch_equal(item->key, "core.hookspath"))
            continue;
        if (!include && git_config_get(&state->config, item->key) != item->value)
            continue; /* a later value wins */
        CH_AUTO char *base =
            include ? ch_path_parent(item->origin) : ch_copy(state->repository.work_tree);
        CH_AUTO char *path = ch_path_expand(item->value, host->paths->home, base);
        if (!ch_exists(path) || ch_equal(path, "/dev/null") || is_mounted(host, plan, path))
            continue;
        CH_AUTO char *real = ch_path_resolve(path);
        warnings++;
        host->say(host, CH_LEVEL_WARNING,
                  "git's %s names %s, which is not mounted, so it has no effect in the sandbox; if "
                  "you set that up, add --mount %s",
                  item->key, real, real);
    }
}

/* Hidden paths are kept out of commits by core.excludesFile, and git reads only one such file. */
static void check_ignore_file(const ch_host *host, const ch_plan *plan)
{
    const git_config *config = &((git_state *)host->state)->config;
    const char *value = git_config_get(config, "core.excludesfile");
    if (CH_FIRST(ch_hide, host, plan) &&
        !ch_equal(value, git_config_get_trusted(config, "core.excludesfile")))
        host->say(
            host, CH_LEVEL_WARNING,
            "this repository's core.excludesFile has no effect in the sandbox while a path is "
            "hidden; copy the lines of %s to .git/info/exclude",
            value);
}

void missing_report(const ch_host *host, const ch_plan *plan)
{
    const git_state *state = host->state;
    const ch_mount *workspace = (const void *)host->find(plan, ch_mount_kind, CH_ROLE_WORKSPACE);
    ch_error err;
    if (!state->repository.work_tree)
        return;
    check_files(host, plan);
    check_ignore_file(host, plan);
    if (workspace && !workspace->stands_for)
        check_formats(host, plan);
    if (check_programs(host, plan, &err) < 0)
        host->say(host, CH_LEVEL_DEBUG, "%s", err.message);
}
