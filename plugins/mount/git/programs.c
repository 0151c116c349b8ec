/* Protects the hooks, and the files that a config names as programs or includes. */
#include "mount/git/git.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#include <fnmatch.h>

enum {
    PROGRAM_WORD_LIMIT = 16,
    PROGRAM_LIMIT = 1000,
    HOOKS_PATH_LIMIT = 20,
};

/* The settings whose value is a command line, which may name a script in the work tree. */
/* clang-format off */
static const char *const program_keys[] = {
    "alias.*", "browser.*.cmd", "core.alternaterefscommand", "core.askpass", "core.editor",
    "core.fsmonitor", "core.gitproxy", "core.pager", "core.sshcommand", "credential.*helper",
    "diff.*.command", "diff.*.textconv", "diff.external", "difftool.*.cmd", "difftool.*.path",
    "filter.*.clean", "filter.*.process", "filter.*.smudge", "gpg.*program",
    "gpg.ssh.defaultkeycommand", "hook.*.command", "interactive.difffilter", "merge.*.driver",
    "mergetool.*.cmd", "mergetool.*.path", "pager.*", "remote.*.receivepack", "remote.*.uploadpack",
    "sendemail.*cmd", "sequence.editor", "submodule.*.update", "trailer.*.cmd", "trailer.*.command",
    NULL,
};
/* clang-format on */

static const char *const interpreters[] = {"sh",      "bash", "zsh",  ".",    "source", "python",
                                           "python3", "node", "perl", "ruby", NULL};

int protect_hooks(const ch_host *host, ch_plan *plan, const char *folder, if_missing missing,
                  ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec names = {0};
    ch_error ignored;
    if (cover_path(host, plan, folder, missing, err) < 0)
        return -1;
    (void)ch_list_folder(folder, &names, &ignored);
    CH_EACH_STRING (name, ch_strvec_list(&names))
        if (!ch_has_suffix(name, ".sample") &&
            cover_named(host, plan, folder, name, MISSING_KEEP_OUT, err) < 0)
            return -1;
    return 0;
}

static int protect_hooks_path(const ch_host *host, ch_plan *plan, const char *base,
                              const char *value, ch_error *err)
{
    CH_AUTO char *folder = ch_path_expand(value, host->paths->home, base);
    /* The hooks that husky keeps in .husky/_ run the scripts of the same names in .husky. */
    CH_AUTO char *parent = ch_has_suffix(folder, "/_") ? ch_path_parent(folder) : NULL;
    if (parent && protect_hooks(host, plan, parent, MISSING_KEEP_OUT, err) < 0)
        return -1;
    return protect_hooks(host, plan, folder, MISSING_KEEP_OUT, err);
}

static bool names_a_program(const char *key)
{
    CH_EACH_STRING (pattern, program_keys)
        if (pattern[0] == key[0] && fnmatch(pattern, key, 0) == 0)
            return true;
    return false;
}

static int protect_program(const ch_host *host, ch_plan *plan, const char *base,
                           const git_setting *setting, ch_error *err)
{
    const char *value = setting->value;
    bool shell = *value == '!';
    if (!shell && ch_skip_prefix(setting->key, "alias."))
        return 0;
    CH_AUTO_STRVEC ch_strvec words = {0};
    ch_error ignored;
    (void)ch_strvec_split_quoted(&words, value + shell, &ignored);
    for (size_t i = 0; i < words.count && i < PROGRAM_WORD_LIMIT; i++) {
        const char *word = words.items[i];
        CH_AUTO char *path = ch_path_expand(word, host->paths->home, base);
        bool program = i == 0 ? strchr(word, '/') && !strpbrk(word, "$=(")
                              : ch_list_has(interpreters, ch_path_name(words.items[i - 1])) ||
                                    access(path, X_OK) == 0;
        if (program && !ch_is_folder(path) &&
            cover_named(host, plan, base, word, i == 0 ? MISSING_KEEP_OUT : MISSING_IGNORE, err) <
                0)
            return -1;
    }
    return 0;
}

int protect_config(const ch_host *host, ch_plan *plan, const git_config *config, const char *base,
                   ch_error *err)
{
    CH_EACH_STRING (file, ch_strvec_list(&config->files))
        if (cover_named(host, plan, base, file, MISSING_KEEP_OUT, err) < 0)
            return -1;
    for (size_t i = 0, folders = 0, programs = 0; i < config->count; i++) {
        const git_setting *item = &config->items[i];
        bool folder = ch_equal(item->key, "core.hookspath") && *item->value;
        bool program = names_a_program(item->key);
        folders += folder;
        programs += program;
        if (folders > HOOKS_PATH_LIMIT || programs > PROGRAM_LIMIT)
            return ch_fail(err,
                           "git's config in %s names more than %d folders of hooks or %d programs; "
                           "remove some",
                           base, HOOKS_PATH_LIMIT, PROGRAM_LIMIT);
        if ((folder && protect_hooks_path(host, plan, base, item->value, err) < 0) ||
            (program && protect_program(host, plan, base, item, err) < 0))
            return -1;
    }
    return 0;
}
