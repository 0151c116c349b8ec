#include "common/git/programs.h"

#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#include <fnmatch.h>
#include <limits.h>

enum {
    PROGRAM_WORD_LIMIT = 16,
    PROGRAM_LIMIT = 1000,
    HOOKS_PATH_LIMIT = 20,
    SYMLINK_LIMIT = 40,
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

void git_list_hooks(const char *folder, ch_strvec *paths)
{
    CH_AUTO_STRVEC ch_strvec names = {0};
    ch_error ignored;
    (void)ch_list_folder(folder, &names, &ignored);
    CH_EACH_STRING (name, ch_strvec_list(&names))
        if (!ch_has_suffix(name, ".sample"))
            ch_strvec_adopt(paths, ch_path_join(folder, name));
}

static void add_hooks_path(const char *home, const char *base, const char *value, ch_strvec *paths)
{
    CH_AUTO char *folder = ch_path_expand(value, home, base);
    /* The hooks that husky keeps in .husky/_ run the scripts of the same names in .husky. */
    if (ch_has_suffix(folder, "/_")) {
        CH_AUTO char *parent = ch_path_parent(folder);
        ch_strvec_push(paths, parent);
        git_list_hooks(parent, paths);
    }
    ch_strvec_push(paths, folder);
    git_list_hooks(folder, paths);
}

static bool names_a_program(const char *key)
{
    CH_EACH_STRING (pattern, program_keys)
        if (pattern[0] == key[0] && fnmatch(pattern, key, 0) == 0)
            return true;
    return false;
}

static void add_command_line(const char *home, const char *base, const git_setting *setting,
                             git_programs *programs)
{
    const char *value = setting->value;
    bool shell = *value == '!';
    if (!shell && ch_skip_prefix(setting->key, "alias."))
        return;
    CH_AUTO_STRVEC ch_strvec words = {0};
    ch_error ignored;
    (void)ch_strvec_split_quoted(&words, value + shell, &ignored);
    for (size_t i = 0; i < words.count && i < PROGRAM_WORD_LIMIT; i++) {
        const char *word = words.items[i];
        CH_AUTO char *path = ch_path_expand(word, home, base);
        bool program = i == 0 ? strchr(word, '/') && !strpbrk(word, "$=(")
                              : ch_list_has(interpreters, ch_path_name(words.items[i - 1])) ||
                                    access(path, X_OK) == 0;
        if (program && !ch_is_folder(path))
            ch_strvec_push(i == 0 ? &programs->named : &programs->guessed, path);
    }
}

int git_list_programs(const git_config *config, const char *home, const char *base,
                      git_programs *programs, ch_error *err)
{
    CH_EACH_STRING (file, ch_strvec_list(&config->files))
        ch_strvec_adopt(&programs->named, ch_path_expand(file, home, base));
    for (size_t i = 0, folders = 0, commands = 0; i < config->count; i++) {
        const git_setting *item = &config->items[i];
        bool folder = ch_equal(item->key, "core.hookspath") && *item->value;
        bool command = names_a_program(item->key);
        folders += folder;
        commands += command;
        if (folders > HOOKS_PATH_LIMIT || commands > PROGRAM_LIMIT)
            return ch_fail(err,
                           "git's config in %s names more than %d folders of hooks or %d programs; "
                           "remove some",
                           base, HOOKS_PATH_LIMIT, PROGRAM_LIMIT);
        if (folder)
            add_hooks_path(home, base, item->value, &programs->named);
        if (command)
            add_command_line(home, base, item, programs);
    }
    return 0;
}

void git_programs_free(git_programs *programs)
{
    ch_strvec_free(&programs->named);
    ch_strvec_free(&programs->guessed);
}

char *git_follow_path(const char *path, ch_strvec *symlinks)
{
    CH_AUTO_STRBUF ch_strbuf left = {0};
    ch_strbuf_puts(&left, path);
    char *done = ch_copy("/");
    for (int followed = 0; left.length;) {
        ch_strbuf_consume(&left, strspn(left.data, "/"));
        CH_AUTO char *next = ch_format("%s/%.*s", done, (int)strcspn(left.data, "/"), left.data);
        ch_strbuf_consume(&left, strcspn(left.data, "/"));
        CH_AUTO char *here = ch_path_normalise(next);
        char target[PATH_MAX] = "";
        ssize_t length = readlink(here, target, sizeof target - 1);
        /* Stop at an unreadable folder and return it, since a sandbox could make it readable
         * again. */
        if (length < 0 && errno == EACCES)
            break;
        if (length < 0 || ++followed > SYMLINK_LIMIT) {
            free(done);
            done = CH_TAKE(here);
            continue;
        }
        ch_strvec_push(symlinks, here, target);
        CH_AUTO char *rest = ch_strbuf_take(&left);
        ch_strbuf_printf(&left, "%s%s", target, rest);
        if (target[0] == '/')
            done[1] = '\0';
    }
    return done;
}

void git_add_resolved(const char *path, ch_strvec *paths)
{
    CH_AUTO_STRVEC ch_strvec symlinks = {0};
    ch_strvec_adopt(paths, git_follow_path(path, &symlinks));
    for (size_t i = 0; i < symlinks.count; i += 2)
        ch_strvec_push(paths, symlinks.items[i]);
}

int git_list_protected(const char *home, const git_repository *repository, const char *base,
                       ch_strvec *paths, ch_error *err)
{
    GIT_AUTO_CONFIG git_config config = {0};
    GIT_AUTO_PROGRAMS git_programs programs = {0};
    if (git_config_load(&config, home, repository, err) < 0 ||
        git_list_programs(&config, home, base, &programs, err) < 0)
        return -1;
    if (repository) {
        CH_AUTO char *hooks = ch_path_join(repository->common_dir, "hooks");
        ch_strvec_push(&programs.named, hooks);
        git_list_hooks(hooks, &programs.named);
    }
    CH_EACH_STRING (path, ch_strvec_list(&programs.guessed))
        if (ch_exists(path))
            ch_strvec_push(&programs.named, path);
    CH_EACH_STRING (path, ch_strvec_list(&programs.named))
        git_add_resolved(path, paths);
    return 0;
}

const char *git_placeholder_text(const char *name)
{
    if (ch_equal(name, "commondir"))
        return "./\n"; /* libgit2 does not take a bare dot for a relative path */
    return ch_list_has(CH_LIST("config", "config.worktree"), name)
               ? "# A placeholder of copilot_here's.\n"
               : NULL;
}

bool git_is_placeholder(const char *name, const char *text)
{
    return text && ch_equal(git_placeholder_text(name), text);
}
