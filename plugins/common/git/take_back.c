#include "common/git/take_back.h"

#include "common/git/command.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#include <fnmatch.h>

enum {
    CHANGE_LIMIT = 1000,
    EDIT_LIMIT = 200, /* each edit runs git once */
    VALUE_LIMIT = 8192,
    SHORT_TEXT = 480, /* keeps a line under 1,023 bytes even if it is all escaped; see is_prose() */
    REPORT_LINES = 20,
    REPORT_WIDTH = 400,
    LOCK_ATTEMPTS = 20,
    PAUSE_MICROSECONDS = 20000,
};

typedef enum value_kind {
    ONE_OF,
    REMOTE,      /* one that the host's config has, or "." */
    BRANCH_REF,  /* refs/heads/NAME, or a pull request's ref */
    BRANCH_NAME, /* as in origin/main */
    PROSE,
} value_kind;

#define BOOLEANS "true", "false", "yes", "no", "on", "off", "1", "0"

static const struct {
    const char *pattern;
    value_kind kind;
    const char *const *choices;
} allowed_keys[] = {
    {"branch.*.remote", REMOTE, NULL},
    {"branch.*.pushremote", REMOTE, NULL},
    {"branch.*.merge", BRANCH_REF, NULL},
    {"branch.*.rebase", ONE_OF, CH_LIST(BOOLEANS, "merges")},
    {"branch.*.description", PROSE, NULL},
    {"branch.*.gh-merge-base", BRANCH_NAME, NULL},
    {"branch.*.vscode-merge-base", BRANCH_NAME, NULL},
    {"pull.rebase", ONE_OF, CH_LIST(BOOLEANS, "merges")},
    {"pull.ff", ONE_OF, CH_LIST(BOOLEANS, "only")},
    {"push.autosetupremote", ONE_OF, CH_LIST(BOOLEANS)},
    {"fetch.prune", ONE_OF, CH_LIST(BOOLEANS)},
    {"merge.conflictstyle", ONE_OF, CH_LIST("merge", "diff3", "zdiff3")},
};

/* Keys that git-lfs sets by itself, and will set again on the host. They are not reported. */
static const char *const routine_keys[] = {"lfs.repositoryformatversion", "lfs.*.access",
                                           "lfs.*.locksverify", NULL};

/* One key whose values differ. No values at all means that it was removed. */
typedef struct change {
    const char *key;
    ch_strvec before, after;
} change;

typedef struct changes {
    git_config before, after; /* these own the keys */
    change items[CHANGE_LIMIT];
    size_t count;
} changes;

static void free_changes(changes *all)
{
    for (size_t i = 0; i < all->count; i++) {
        ch_strvec_free(&all->items[i].before);
        ch_strvec_free(&all->items[i].after);
    }
    git_config_free(&all->before);
    git_config_free(&all->after);
}

/* ---- What may come back ---------------------------------------------------------------------- */

/* When git before 2.40.1 renames or deletes a branch, it reads a long line of the config in pieces,
 * and takes a piece that starts with "[" for a new section (CVE-2023-29007). */
static bool is_prose(const char *text)
{
    CH_AUTO char *printable = ch_printable(text, true);
    return strlen(text) <= (strchr(text, '[') ? SHORT_TEXT : VALUE_LIMIT) &&
           ch_equal(text, printable);
}

/* `git branch -m` ends a section's name at the first "]", even inside the quotes, and writes the
 * rest of the name on a line of its own, where it counts as settings. */
static bool has_safe_section(const char *key)
{
    CH_AUTO char *branch = git_config_subsection(key, "branch", strrchr(key, '.') + 1);
    return !branch || (git_is_branch_name(branch) && !strchr(branch, ']'));
}

static bool is_allowed_value(const git_config *real, size_t row, const char *value)
{
    switch (allowed_keys[row].kind) {
    case ONE_OF:
        return ch_list_has(allowed_keys[row].choices, value);
    case REMOTE: {
        /* Git takes any other name for a URL or a path. */
        CH_AUTO char *key = ch_format("remote.%s.url", value);
        return ch_equal(value, ".") || (git_is_branch_name(value) && git_config_get(real, key));
    }
    case BRANCH_REF:
        return (ch_skip_prefix(value, "refs/heads/") || ch_skip_prefix(value, "refs/pull/")) &&
               git_is_branch_name(value);
    case BRANCH_NAME:
        return git_is_branch_name(value);
    default:
        return true;
    }
}

bool git_may_take_back(const git_config *real, const char *key, const char *value)
{
    if (!is_prose(key) || (value && !is_prose(value)))
        return false;
    for (size_t row = 0; row < CH_COUNT(allowed_keys); row++)
        if (fnmatch(allowed_keys[row].pattern, key, 0) == 0)
            return has_safe_section(key) && (!value || is_allowed_value(real, row, value));
    return false;
}

static bool is_allowed(const git_config *real, const change *item)
{
    CH_EACH_STRING (value, ch_strvec_list(&item->after))
        if (!git_may_take_back(real, item->key, value))
            return false;
    return git_may_take_back(real, item->key, NULL);
}

/* Whether this is a branch.*.merge whose branch.*.remote is refused. Applying it alone would make
 * `git pull` merge that branch from a different remote. */
static bool has_refused_remote(const git_config *real, const changes *all, const change *item)
{
    CH_AUTO char *branch = git_config_subsection(item->key, "branch", "merge");
    CH_AUTO char *key = branch ? ch_format("branch.%s.remote", branch) : NULL;
    for (size_t i = 0; key && i < all->count; i++)
        if (ch_equal(all->items[i].key, key))
            return !is_allowed(real, &all->items[i]);
    return false;
}

/* ---- Finding the changes --------------------------------------------------------------------- */

static int by_key(const void *left, const void *right)
{
    const git_setting *first = *(const git_setting *const *)left;
    const git_setting *second = *(const git_setting *const *)right;
    int order = strcmp(first->key, second->key);
    return order ? order : (first > second) - (first < second);
}

/* The settings by key, each key's values in their order, and a final NULL. Free the array. */
static const git_setting **sorted(const git_config *config)
{
    const git_setting **list = ch_alloc((config->count + 1) * sizeof(const git_setting *));
    for (size_t i = 0; i < config->count; i++)
        list[i] = &config->items[i];
    qsort(list, config->count, sizeof(const git_setting *), by_key);
    return list;
}

static bool same_values(const ch_strvec *left, const ch_strvec *right)
{
    for (size_t i = 0; i < left->count && left->count == right->count; i++)
        if (!ch_equal(left->items[i], right->items[i]))
            return false;
    return left->count == right->count;
}

static int find_changes(const char *old_text, const char *new_text, changes *all, ch_error *err)
{
    if (git_config_parse(old_text, git_config_collect, &all->before, err) < 0 ||
        git_config_parse(new_text, git_config_collect, &all->after, err) < 0)
        return -1;
    CH_AUTO const git_setting **before = sorted(&all->before);
    CH_AUTO const git_setting **after = sorted(&all->after);
    for (const git_setting **old = before, **new = after; *old || *new;) {
        if (all->count == CHANGE_LIMIT)
            return ch_fail(err, "%d or more settings were changed", CHANGE_LIMIT);
        change *item = &all->items[all->count];
        item->key =
            !*new || (*old && strcmp((*old)->key, (*new)->key) < 0) ? (*old)->key : (*new)->key;
        for (; *old && ch_equal((*old)->key, item->key); old++)
            ch_strvec_push(&item->before, (*old)->value);
        for (; *new &&ch_equal((*new)->key, item->key); new ++)
            ch_strvec_push(&item->after, (*new)->value);
        if (same_values(&item->before, &item->after)) {
            ch_strvec_free(&item->before);
            ch_strvec_free(&item->after);
        } else {
            all->count++;
        }
    }
    return 0;
}

static bool has_values(const git_config *config, const char *key, const ch_strvec *values)
{
    CH_AUTO_STRVEC ch_strvec found = {0};
    for (size_t i = 0; i < config->count; i++)
        if (ch_equal(config->items[i].key, key))
            ch_strvec_push(&found, config->items[i].value);
    return same_values(&found, values);
}

/* ---- Applying them --------------------------------------------------------------------------- */

static int run_config(const char *file, const char *action, const char *key, const char *value,
                      ch_error *err)
{
    const git_command command = {.arguments =
                                     CH_LIST("config", "--file", file, action, "--", key, value)};
    return git_run(&command, NULL, err) == 0 ? 0 : -1;
}

/* Has `git config` edit a temporary copy of the text, which keeps the user's comments and
 * layout. */
static int edit_text(const char *scratch, const change *const *chosen, ch_strbuf *text,
                     ch_error *err)
{
    CH_AUTO char *draft = ch_path_join(scratch, "draft-config");
    CH_AUTO char *stale_lock = ch_format("%s.lock", draft);
    (void)unlink(stale_lock);
    if (ch_write_file(draft, ch_strbuf_text(text), 0600, false, err) < 0)
        return -1;
    for (; *chosen; chosen++) {
        const change *item = *chosen;
        if (item->before.count && run_config(draft, "--unset-all", item->key, NULL, err) < 0)
            return -1;
        CH_EACH_STRING (value, ch_strvec_list(&item->after))
            if (run_config(draft, "--add", item->key, value, err) < 0)
                return -1;
    }
    ch_strbuf_truncate(text, 0);
    int found = ch_read_file(draft, GIT_CONFIG_LIMIT, text, err);
    (void)unlink(draft);
    return found < 0 ? -1 : 0;
}

static int find_by_key(const void *key, const void *item)
{
    return strcmp(key, ((const change *)item)->key);
}

int git_apply_changes(const char *before, const char *after, ch_strbuf *text, ch_error *err)
{
    CH_CLEANUP(free_changes) changes all = {0};
    GIT_AUTO_CONFIG git_config newer = {0};
    if (find_changes(before, after, &all, err) < 0 ||
        git_config_parse(ch_strbuf_text(text), git_config_collect, &newer, err) < 0)
        return -1;
    if (!all.count)
        return 0;
    bool applies[CHANGE_LIMIT];
    for (size_t i = 0; i < all.count; i++)
        applies[i] = has_values(&newer, all.items[i].key, &all.items[i].before);
    ch_strbuf_truncate(text, 0);
    for (size_t i = 0; i < newer.count; i++) {
        const git_setting *item = &newer.items[i];
        const change *found = bsearch(item->key, all.items, all.count, sizeof *found, find_by_key);
        if (!found || !applies[found - all.items])
            git_config_put(text, item->key, item->value);
    }
    for (size_t i = 0; i < all.count; i++)
        CH_EACH_STRING (value, applies[i] ? ch_strvec_list(&all.items[i].after) : NULL)
            git_config_put(text, all.items[i].key, value);
    return 0;
}

int git_rewrite_in_place(int fd, const ch_strbuf *text)
{
    struct stat status;
    if (fstat(fd, &status) < 0)
        return -1;
    /* First the file is padded with blank lines, so that a full disk leaves the old settings
     * intact. Then one write replaces everything, and the leftover padding is cut off. */
    size_t old = (size_t)status.st_size;
    size_t size = old > text->length ? old : text->length;
    if (size > 2 * (size_t)GIT_CONFIG_LIMIT) {
        errno = EFBIG;
        return -1;
    }
    CH_AUTO char *padded = ch_alloc(size + 1);
    memset(padded, '\n', size);
    if (lseek(fd, (off_t)old, SEEK_SET) < 0 || ch_write_all(fd, padded, size - old) < 0)
        return -1;
    memcpy(padded, ch_strbuf_text(text), text->length);
    if (lseek(fd, 0, SEEK_SET) < 0 || ch_write_all(fd, padded, size) < 0)
        return -1;
    return ftruncate(fd, (off_t)text->length);
}

static void put_shell_word(ch_strbuf *line, const char *word)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_./:@+,-";
    bool quoted = !*word || word[strspn(word, plain)];
    ch_strbuf_puts(line, quoted ? " '" : " ");
    for (; *word; word++) {
        /* A quote or backslash goes outside the quotes, where every shell reads it alike. */
        if (*word == '\'' || *word == '\\')
            ch_strbuf_printf(line, "'\\%c'", *word);
        else
            ch_strbuf_add(line, *word == '\n' ? "?" : word, 1);
    }
    ch_strbuf_puts(line, quoted ? "'" : "");
}

static void add_refused_commands(const change *item, ch_strvec *refused)
{
    CH_EACH_STRING (pattern, routine_keys)
        if (fnmatch(pattern, item->key, 0) == 0)
            return;
    for (size_t i = 0; i < item->after.count || i == 0; i++) {
        ch_strbuf line = {0};
        ch_strbuf_puts(&line, "git config");
        if (!item->after.count)
            ch_strbuf_puts(&line, " --unset-all");
        else if (i > 0 || item->before.count > 1)
            ch_strbuf_puts(&line, i ? " --add" : " --replace-all");
        if (*item->key == '-')
            ch_strbuf_puts(&line, " --");
        put_shell_word(&line, item->key);
        if (item->after.count)
            put_shell_word(&line, item->after.items[i]);
        ch_strvec_adopt(refused, ch_strbuf_take(&line));
    }
}

/* Git's own lock on the config, which its other writers respect. */
static int take_lock(int folder)
{
    for (int attempt = 0; attempt < LOCK_ATTEMPTS; attempt++) {
        CH_AUTO_FD int fd =
            openat(folder, "config.lock", O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
        if (fd >= 0 || errno != EEXIST)
            return fd < 0 ? -1 : 0;
        usleep(PAUSE_MICROSECONDS);
    }
    errno = EEXIST;
    return -1;
}

/* The file is not replaced by a rename, as git would do it. That would remove the read-only mount
 * on it in every running sandbox, at a moment that a sandbox could choose. */
static int write_real_config(const char *common_dir, int fd, const ch_strbuf *old,
                             const ch_strbuf *new, ch_error *err)
{
    CH_AUTO_FD int folder = ch_open_below(common_dir, "", O_RDONLY | O_DIRECTORY, 0, err);
    if (folder < 0 || take_lock(folder) < 0)
        return ch_fail_errno(err, "cannot make %s/config.lock", common_dir);
    CH_AUTO_STRBUF ch_strbuf now = {0};
    struct stat status;
    int result = 0;
    if (fstat(fd, &status) < 0 || status.st_nlink != 1 || lseek(fd, 0, SEEK_SET) < 0 ||
        ch_read_all(fd, GIT_CONFIG_LIMIT, &now) < 0 || !ch_equal(now.data, old->data))
        result = ch_fail(err, "%s/config was changed just now, or has a hard link", common_dir);
    else if (git_rewrite_in_place(fd, new) < 0 || fsync(fd) < 0)
        result = ch_fail_errno(err, "cannot write %s/config", common_dir);
    (void)unlinkat(folder, "config.lock", 0);
    return result;
}

static int apply_to_real(git_take_back_job *job, const change *const *chosen, const ch_strbuf *old,
                         ch_error *err)
{
    CH_AUTO_STRBUF ch_strbuf new = {0};
    ch_strbuf_puts(&new, ch_strbuf_text(old));
    CH_AUTO_FD int fd = ch_open_below(job->common_dir, "config", O_RDWR, 0, err);
    if (fd < 0 || edit_text(job->scratch, chosen, &new, err) < 0 ||
        write_real_config(job->common_dir, fd, old, &new, err) < 0)
        return -1;
    job->written = ch_strbuf_take(&new);
    return 0;
}

void git_take_back_free(git_take_back_job *job)
{
    ch_strvec_free(&job->refused);
    free(CH_TAKE(job->written));
}

void git_report_refused(const ch_host *host, const char *folder, const ch_strvec *refused)
{
    CH_AUTO_STRBUF ch_strbuf lines = {0};
    size_t shown = 0;
    CH_EACH_STRING (line, ch_strvec_list(refused)) {
        if (shown < REPORT_LINES && strlen(line) <= REPORT_WIDTH) {
            ch_strbuf_printf(&lines, "\n  %s", line);
            shown++;
        }
    }
    if (shown < refused->count)
        ch_strbuf_printf(&lines, "\n  (%zu more are not shown)", refused->count - shown);
    if (refused->count)
        host->say(host, CH_LEVEL_WARNING,
                  "these changes to git's config stayed in the sandbox; read them, and run those "
                  "that you want in %s:%s",
                  folder, lines.data);
}

int git_take_back(git_take_back_job *job, ch_error *err)
{
    CH_CLEANUP(free_changes) changes all = {0};
    CH_AUTO_STRBUF ch_strbuf text = {0};
    GIT_AUTO_CONFIG git_config real = {0};
    if (find_changes(job->before, job->after, &all, err) < 0 ||
        ch_read_below(job->common_dir, "config", GIT_CONFIG_LIMIT, &text, err) < 0 ||
        git_config_parse(ch_strbuf_text(&text), git_config_collect, &real, err) < 0)
        return -1;
    const change *chosen[EDIT_LIMIT + 1] = {0};
    size_t count = 0, edits = 0;
    for (const change *item = all.items; item < all.items + all.count; item++) {
        if (has_values(&real, item->key, &item->after))
            continue;
        if (is_allowed(&real, item) && !has_refused_remote(&real, &all, item) &&
            has_values(&real, item->key, &item->before) &&
            (edits += item->after.count + (item->before.count > 0)) <= EDIT_LIMIT)
            chosen[count++] = item;
        else
            add_refused_commands(item, &job->refused);
    }
    if (!count || apply_to_real(job, chosen, &text, err) == 0)
        return 0;
    for (size_t i = 0; i < count; i++)
        add_refused_commands(chosen[i], &job->refused);
    return -1;
}
