#include "common/git/carry.h"

#include "common/git/glob.h"
#include "common/git/programs.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#include <fnmatch.h>
#include <regex.h>

enum {
    FILE_LIMIT = 16 << 20
};

/* clang-format off */
/* The settings that are copied as they are, unless the value seems to hold a credential. */
static const char *const plain_keys[] = {
    /* Who commits, and how the message is made. */
    "user.name", "user.email", "user.useconfigonly", "author.name", "author.email",
    "committer.name", "committer.email", "commit.cleanup", "commit.status", "commit.verbose",
    "core.commentchar", "core.commentstring", "format.signoff", "i18n.*", "trailer.*",
    /* What is committed. */
    "core.autocrlf", "core.eol", "core.safecrlf", "core.checkroundtripencoding", "core.whitespace",
    "core.precomposeunicode", "apply.*", "am.*", "add.ignoreerrors",
    "lfs.fetchinclude", "lfs.fetchexclude", "lfs.*locksverify", "lfs.url", "lfs.pushurl",
    /* Branches, fetching, pushing, merging and rebasing. */
    "init.defaultbranch", "init.defaultobjectformat", "branch.autosetupmerge",
    "branch.autosetuprebase", "branch.sort", "tag.sort", "checkout.defaultremote", "checkout.guess",
    "clone.defaultremotename", "worktree.guessremote", "remote.pushdefault", "pull.*",
    "push.default", "push.autosetupremote", "push.followtags", "push.recursesubmodules",
    "push.useforceifincludes", "fetch.prune", "fetch.prunetags", "fetch.all",
    "fetch.recursesubmodules", "submodule.recurse", "merge.ff", "merge.log", "merge.conflictstyle",
    "merge.autostash", "merge.renames", "merge.renamelimit", "merge.renormalize",
    "merge.directoryrenames", "merge.defaulttoupstream", "merge.branchdesc", "merge.suppressdest",
    "merge.*.name", "merge.*.recursive", "rebase.*", "rerere.*", "revert.reference",
    "notes.rewrite*", "notes.mergestrategy", "stash.*", "clean.requireforce",
    "diff.algorithm", "diff.renames", "diff.renamelimit", "pretty.*",
    /* Commands. These are safe to copy, since they run only inside the sandbox. */
    "alias.*", "filter.*", "merge.*.driver",
    NULL,
};
/* clang-format on */

/* Settings that name a file, each with the name of that file's copy in the share folder. Other
 * plugins add lines to git/ignore. put_user_settings() relies on the order of the first two. */
static const char *const file_keys[][2] = {
    {"core.excludesfile", "ignore"},         {"core.attributesfile", "attributes"},
    {"commit.template", "commit-template"},  {"mailmap.file", "mailmap"},
    {"blame.ignorerevsfile", "ignore-revs"}, {"gpg.ssh.allowedsignersfile", "allowed-signers"},
};

/* A config file that is being generated. */
typedef struct output {
    const git_carry *carry;
    const char *folder; /* below the share folder, for the files that it names */
    ch_strbuf *text;
} output;

static regex_t credentials;
static bool credentials_compiled;

__attribute__((destructor)) static void free_credentials(void)
{
    if (credentials_compiled)
        regfree(&credentials);
}

bool git_has_credential(const char *text)
{
    static const char pattern[] =
        "(://[^/@ ]*:[^/@ $]|https?://[^/@ ]*[^/@ $]{20})[^/@ "
        "]*@|(gh[pousr]_|github_pat_|glpat-|xox[abp]-)"
        "[[:alnum:]_]{8}|(bearer|basic|authorization: *token) +[[:alnum:]+/=._-]{12}|"
        "(token|passw(or)?d|secret|api[_-]?key)[\"']?([=:] *| +[\"'])[\"']?[^$ \"'`]{4}|"
        " (-u|--user|-pass) +[\"']?[^ :$]+:[^ $]|--(token|password) +[^$ \"'`-]";
    /* Compiling the pattern is slow, so it is done once, and only if a quick search finds a
     * hint. */
    bool suspect = strstr(text, "://") && strchr(text, '@');
    CH_EACH_STRING (hint, CH_LIST("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "_pat_", "glpat", "xox",
                                  "bearer", "basic", "token", "pass", "secret", "api"))
        suspect = suspect || strcasestr(text, hint);
    suspect = suspect || (strstr(text, "-u") && strchr(text, ':'));
    if (suspect && !credentials_compiled)
        credentials_compiled =
            regcomp(&credentials, pattern, REG_EXTENDED | REG_ICASE | REG_NOSUB) == 0;
    return suspect && (!credentials_compiled || regexec(&credentials, text, 0, NULL, 0) == 0);
}

static bool is_plain(const char *key)
{
    CH_EACH_STRING (pattern, plain_keys)
        if (pattern[0] == key[0] && fnmatch(pattern, key, 0) == 0)
            return true;
    return false;
}

static const char *name_of_copy(const char *key)
{
    for (size_t i = 0; i < CH_COUNT(file_keys); i++)
        if (ch_equal(key, file_keys[i][0]))
            return file_keys[i][1];
    return NULL;
}

static void put_value(const output *out, const git_setting *item)
{
    /* A key may contain a URL, as lfs.URL.locksverify does. If that has a credential, the setting
     * is dropped silently, since a warning would print the key. */
    if (strstr(item->key, "://") && git_has_credential(item->key))
        return;
    if (!git_has_credential(item->value)) {
        git_config_put(out->text, item->key, item->value);
        return;
    }
    /* The command `false` makes the filter fail, so that git does not commit the raw file. */
    if (ch_skip_prefix(item->key, "filter."))
        git_config_put(out->text, item->key, "false");
    if (out->carry->left_out)
        ch_strvec_pushf(out->carry->left_out,
                        "git's setting %s seems to hold a credential, so it stays outside; have it "
                        "read the credential from a variable",
                        item->key);
}

/* Copies url.*.insteadOf, unless it has a credential. A rewrite from HTTPS to SSH is left out if
 * the sandbox cannot use SSH, since it would break a remote that works over HTTPS. */
static void put_url_rewrite(const output *out, const git_setting *item)
{
    const char *base = ch_skip_prefix(item->key, "url.");
    if (!base || (!ch_has_suffix(base, ".insteadof") && !ch_has_suffix(base, ".pushinsteadof")) ||
        git_has_credential(base) || git_has_credential(item->value))
        return;
    bool to_http = ch_skip_prefix(base, "http");
    bool from_http = ch_skip_prefix(item->value, "http");
    if (to_http ? !strchr(base, '@') : out->carry->ssh || !from_http)
        git_config_put(out->text, item->key, item->value);
}

/* The first symlink on the way to the path that a sandbox could have made, or NULL. */
static char *untrusted_symlink(const git_carry *carry, const char *path)
{
    CH_AUTO_STRVEC ch_strvec symlinks = {0};
    free(git_follow_path(path, &symlinks));
    for (size_t i = 0; i < symlinks.count; i += 2)
        CH_EACH_STRING (folder, carry->writable)
            if (ch_path_below(symlinks.items[i], folder))
                return ch_copy(symlinks.items[i]);
    return NULL;
}

static int put_file(const output *out, const char *key, const char *value, ch_error *err)
{
    const git_carry *carry = out->carry;
    const char *optional = ch_skip_prefix(value, ":(optional)");
    const char *written = optional ? optional : value;
    if (*written != '/' && *written != '~') { /* git looks for it in the work tree */
        git_config_put(out->text, key, value);
        return 0;
    }
    CH_AUTO char *path = ch_path_expand(written, carry->home, "/");
    CH_AUTO char *symlink = untrusted_symlink(carry, path);
    if (symlink) {
        git_config_put(out->text, key, value);
        if (carry->left_out)
            ch_strvec_pushf(carry->left_out,
                            "git's %s is not copied in, since the sandbox can change the symlink "
                            "%s; set it to the file's real path",
                            key, symlink);
        return 0;
    }
    CH_AUTO_STRBUF ch_strbuf content = {0};
    ch_error unreadable; /* like git, we go on without a file that cannot be read */
    if (ch_equal(key, "core.attributesfile") && !ch_getenv("GIT_ATTR_NOSYSTEM") &&
        ch_read_file("/etc/gitattributes", FILE_LIMIT, &content, &unreadable) > 0)
        ch_strbuf_puts(&content, "\n");
    if (ch_read_file(path, FILE_LIMIT, &content, &unreadable) < 0 && errno == EFBIG)
        return ch_fail(err, "%s; shorten it", unreadable.message);
    CH_AUTO char *name = ch_path_join(out->folder, name_of_copy(key));
    CH_AUTO char *copy = ch_path_join(carry->share, name);
    CH_AUTO char *inside = ch_path_join(CH_SANDBOX_SHARE, name);
    if (!content.length && !ch_exists(copy))
        return 0;
    git_config_put(out->text, key, inside);
    return ch_write_below(carry->share, name, ch_strbuf_text(&content), content.length, 0644, false,
                          err);
}

static int put_setting(const output *out, const git_setting *item, ch_error *err)
{
    bool names_file = name_of_copy(item->key);
    bool hooks = ch_equal(item->key, "core.hookspath");
    if (names_file && !item->local)
        return put_file(out, item->key, item->value, err);
    /* The user's own absolute core.hooksPath is left to the caller, which knows whether that folder
     * is mounted. */
    if (names_file || is_plain(item->key) || (hooks && (item->local || !strspn(item->value, "/~"))))
        put_value(out, item);
    else
        put_url_rewrite(out, item);
    return 0;
}

static int put_include(const output *out, const char *key, const char *name, const ch_strbuf *text,
                       ch_error *err)
{
    CH_AUTO char *inside = ch_path_join(CH_SANDBOX_SHARE, name);
    git_config_put(out->text, key, inside);
    return ch_write_below(out->carry->share, name, ch_strbuf_text(text), text->length, 0644, false,
                          err);
}

/* An include that depends on the branch stays conditional, as the branch can change inside. Adds
 * the files that it read to `handled`. */
static int put_branch_include(const output *out, const git_setting *include, size_t number,
                              ch_strvec *handled, ch_error *err)
{
    const git_carry *carry = out->carry;
    CH_AUTO char *base = ch_path_parent(include->origin ? include->origin : "/");
    CH_AUTO char *path = ch_path_expand(include->value, carry->home, base);
    GIT_AUTO_CONFIG git_config included = {0};
    ch_error ignored; /* the host's git reports such an error when that branch is checked out */
    (void)git_config_load_file(&included, carry->home, carry->repository, path, &ignored);
    ch_strvec_extend(handled, ch_strvec_list(&included.files));

    CH_AUTO char *folder = ch_format("git/branch-%zu", number);
    CH_AUTO char *name = ch_path_join(folder, "config");
    CH_AUTO_STRBUF ch_strbuf text = {0};
    const output inner = {carry, folder, &text};
    for (size_t i = 0; i < included.count; i++)
        if (!included.items[i].dormant && put_setting(&inner, &included.items[i], err) < 0)
            return -1;
    git_require_filters(&included, &text);
    return put_include(out, include->key, name, &text, err);
}

static int put_user_settings(const output *out, const git_config *config, ch_error *err)
{
    const char *xdg = ch_getenv("XDG_CONFIG_HOME");
    for (size_t i = 0; i < 2; i++) { /* the ignore and attributes files have default places */
        CH_AUTO char *path = ch_format("%s/git/%s", xdg ? xdg : "~/.config", file_keys[i][1]);
        if (put_file(out, file_keys[i][0], path, err) < 0)
            return -1;
    }
    CH_AUTO_STRVEC ch_strvec handled = {0};
    for (size_t i = 0; i < config->count; i++) {
        const git_setting *item = &config->items[i];
        if (item->local || item->dormant ||
            (item->origin && ch_list_has(ch_strvec_list(&handled), item->origin)))
            continue;
        bool by_branch = fnmatch("includeif.onbranch:*.path", item->key, 0) == 0;
        if ((by_branch ? put_branch_include(out, item, i, &handled, err)
                       : put_setting(out, item, err)) < 0)
            return -1;
    }
    return 0;
}

bool git_setting_is_in(const git_setting *setting, const git_repository *repository)
{
    CH_AUTO_STRVEC ch_strvec symlinks = {0};
    CH_AUTO char *real = setting->origin ? git_follow_path(setting->origin, &symlinks) : NULL;
    /* A path through /proc/self may have named a different file for git than it does for us. */
    for (size_t i = 0; i < symlinks.count; i += 2)
        if (ch_path_below(symlinks.items[i], "/proc"))
            return false;
    return real && ch_path_below(real, repository->common_dir);
}

static int put_project_settings(const output *out, const git_config *config, ch_error *err)
{
    const git_carry *carry = out->carry;
    const char *work_tree = carry->repository->work_tree;
    CH_AUTO_STRBUF ch_strbuf text = {0};
    const output inner = {carry, "git/project", &text};
    for (size_t i = 0; i < config->count; i++) {
        const git_setting *item = &config->items[i];
        if (!item->local || item->dormant || !git_setting_is_in(item, carry->repository))
            continue;
        if (put_setting(&inner, item, err) < 0)
            return -1;
        /* An included file of the work tree is read from the sandbox's copy of the project, so that
         * hiding that file still works. */
        if (work_tree && ch_equal(item->key, "include.path")) {
            CH_AUTO char *base = ch_path_parent(item->origin);
            CH_AUTO char *whole = ch_path_expand(item->value, carry->home, base);
            CH_AUTO char *path = ch_path_normalise(whole);
            const char *rest = ch_path_below(path, work_tree);
            CH_AUTO char *inside = rest ? ch_path_join(carry->copy_at, rest) : NULL;
            if (inside && !ch_path_below(path, carry->repository->common_dir))
                git_config_put(&text, item->key, inside);
        }
    }
    CH_AUTO char *pattern = git_glob_quote(carry->copy_at);
    CH_AUTO char *key = ch_format("includeif.gitdir:%s/.git.path", pattern);
    CH_AUTO char *for_worktrees = ch_format("includeif.gitdir:%s/.git/worktrees/.path", pattern);
    git_config_put(out->text, for_worktrees, CH_SANDBOX_SHARE "/git/project/config");
    return put_include(out, key, "git/project/config", &text, err);
}

int git_carry_settings(const git_carry *carry, const git_config *config, ch_strbuf *file,
                       ch_error *err)
{
    const output out = {carry, "git", file};
    git_config_put(file, "safe.directory", "*");
    if (put_user_settings(&out, config, err) < 0 ||
        (carry->copy_at && carry->repository && put_project_settings(&out, config, err) < 0))
        return -1;
    git_require_filters(config, file);
    return 0;
}

static const char *filter_setting(const git_config *config, const char *filter, const char *name)
{
    CH_AUTO char *key = ch_format("filter.%s.%s", filter, name);
    const char *value = git_config_get(config, key);
    return value && *value ? value : NULL;
}

const char *git_filter_command(const git_config *config, const char *name)
{
    const char *process = filter_setting(config, name, "process");
    return process ? process : filter_setting(config, name, "clean");
}

void git_list_filters(const git_config *config, ch_strvec *names)
{
    for (size_t i = 0; i < config->count && names->count < GIT_FILTER_LIMIT; i++) {
        CH_EACH_STRING (part, CH_LIST("clean", "process")) {
            CH_AUTO char *name = git_config_subsection(config->items[i].key, "filter", part);
            if (name && !ch_list_has(ch_strvec_list(names), name) &&
                git_filter_command(config, name))
                ch_strvec_push(names, name);
        }
    }
}

void git_require_filters(const git_config *config, ch_strbuf *file)
{
    CH_AUTO_STRVEC ch_strvec names = {0};
    git_list_filters(config, &names);
    CH_EACH_STRING (name, ch_strvec_list(&names)) {
        CH_AUTO char *required = ch_format("filter.%s.required", name);
        CH_AUTO char *smudge = ch_format("filter.%s.smudge", name);
        /* Set this even if it is set already, since the sandbox may not get the file that sets
         * it. */
        git_config_put(file, required, "true");
        /* Git refuses a checkout if a required filter has no command for it. */
        if (!git_config_on(config, required) && !filter_setting(config, name, "smudge") &&
            !filter_setting(config, name, "process"))
            git_config_put(file, smudge, "cat");
    }
}
