/* --install-shells: puts the program on each shell's PATH, with completions. It also disables "the
 * original", the .NET tool of the same name, by renaming its files and editing the profiles. */
#include "complete.h"
#include "profile.h"
#include "util/file.h"
#include "util/path.h"
#include "util/spawn.h"
#include "util/text.h"

enum {
    PROFILE_LIMIT = 4 << 20
};

/* A shell's syntax. In `add_to_path` and `load`, @ stands for a quoted path. */
struct dialect {
    const char *escaped; /* the characters that mean something between single quotes */
    const char *escape;  /* what goes before each of them; in sh this closes the quotes */
    const char *after;   /* what goes after each of them; in sh this opens the quotes again */
    const char *add_to_path;
    const char *load;
};

static const struct dialect sh = {"'", "'\\", "'",
                                  "case \":$PATH:\" in :@:*) ;; *) PATH=@:$PATH ;; esac\n",
                                  "if [ -r @ ]; then . @; fi\n"};
static const struct dialect fish = {"'\\", "\\", "",
                                    "test \"$PATH[1]\" = @; or set -gx PATH @ $PATH\n",
                                    "test -r @; and source @\n"};
static const struct dialect powershell = {"'", "'", "", "$env:PATH = @ + ':' + $env:PATH\n",
                                          "if (Test-Path -LiteralPath @) { . @ }\n"};

static const struct profile {
    const char *variable; /* if this variable is set, it overrides `folder` */
    const char *folder;   /* relative to the home */
    const char *file;
    const char *shell; /* NULL for a profile that is only cleared of the original's lines */
    const char *script;
    const struct dialect *dialect;
} profiles[] = {
    {NULL, "", ".bashrc", "bash", "copilot_here.bash", &sh},
    {"ZDOTDIR", "", ".zshrc", "zsh", "copilot_here.zsh", &sh},
    {"XDG_CONFIG_HOME", ".config", "fish/conf.d/copilot_here_setup.fish", "fish",
     "copilot_here.fish", &fish},
    {"XDG_CONFIG_HOME", ".config", "powershell/Microsoft.PowerShell_profile.ps1", "pwsh",
     "copilot_here.ps1", &powershell},
    {NULL, "", ".bash_profile"},
    {NULL, "", ".profile"},
    {NULL, "", ".zshrc"},
    {NULL, "", ".zprofile"},
    {"ZDOTDIR", "", ".zprofile"},
    {"XDG_CONFIG_HOME", ".config", "powershell/profile.ps1"},
};

#define EACH_PROFILE(item)                                                                         \
    for (const struct profile *(item) = profiles; (item) < profiles + CH_COUNT(profiles); (item)++)

/* The original's files, relative to the home. They are renamed and not removed, so that the user
 * can go back to it. */
static const char *const original_files[] = {".config/fish/conf.d/copilot_here.fish",
                                             ".local/bin/copilot_here", NULL};

static const char *path_of(const ch_host *host, const struct profile *profile)
{
    const char *moved = profile->variable ? ch_getenv(profile->variable) : NULL;
    CH_AUTO char *usual = ch_path_join(host->paths->home, profile->folder);
    return host->keep(host, "%s/%s", moved && moved[0] == '/' ? moved : usual, profile->file);
}

static int read_profile(const char *path, ch_strbuf *text, ch_error *err)
{
    if (ch_read_file(path, PROFILE_LIMIT, text, err) < 0)
        return -1;
    if (strlen(ch_strbuf_text(text)) != text->length)
        return ch_fail(err, "%s holds NUL bytes, as UTF-16 does; save it as UTF-8", path);
    return 0;
}

static void add_line(ch_strbuf *body, const struct dialect *dialect, const char *line,
                     const char *path)
{
    for (; *line; line++) {
        if (*line != '@') {
            ch_strbuf_add(body, line, 1);
            continue;
        }
        ch_strbuf_puts(body, "'");
        for (const char *at = path; *at; at++) {
            /* PowerShell also treats U+2018 to U+201B as single quotes, so double them too. */
            if (dialect == &powershell && ch_skip_prefix(at, "\xE2\x80") && at[2] &&
                strchr("\x98\x99\x9A\x9B", at[2]))
                ch_strbuf_add(body, at, 3);
            bool special = strchr(dialect->escaped, *at);
            ch_strbuf_printf(body, "%s%c%s", special ? dialect->escape : "", *at,
                             special ? dialect->after : "");
        }
        ch_strbuf_puts(body, "'");
    }
}

/* The script is copied, as an install's own folder may change with each version. */
static int make_body(const ch_host *host, const struct profile *profile, ch_strbuf *body,
                     ch_error *err)
{
    const char *shipped = host->keep(host, "%s/shell/%s", host->paths->data, profile->script);
    const char *copy = host->keep(host, "%s/shell/%s", host->paths->state, profile->script);
    CH_AUTO_STRBUF ch_strbuf script = {0};
    int found = ch_read_file(shipped, PROFILE_LIMIT, &script, err);
    if (found == 0)
        return ch_fail(err, "%s is missing; install copilot_here again", shipped);
    if (found < 0 || ch_write_file(copy, script.data, 0600, true, err) < 0)
        return -1;
    /* Add our folder to the PATH, unless a symlink on the PATH already leads to us. Finding the
     * program itself on the PATH is not enough: our old block may have put it there. */
    CH_AUTO char *first = ch_find_program("copilot_here");
    CH_AUTO char *real = first ? ch_path_resolve(first) : NULL;
    CH_AUTO char *folder = ch_path_parent(host->paths->program);
    bool linked = ch_equal(real, host->paths->program) && !ch_equal(first, real);
    if (!linked && !ch_list_has(CH_LIST("/usr/bin", "/usr/local/bin"), folder))
        add_line(body, profile->dialect, profile->dialect->add_to_path, folder);
    add_line(body, profile->dialect, profile->dialect->load, copy);
    return 0;
}

static bool is_original(const ch_host *host, const char *path)
{
    CH_AUTO char *real = ch_path_resolve(path);
    CH_AUTO char *folder = ch_path_parent(real);
    CH_AUTO char *twin = ch_path_resolve(host->keep(host, "%s/copilot_yolo", folder));
    /* Our own install has a copilot_yolo beside it that resolves to the same file. */
    return ch_exists(path) && !ch_equal(real, twin);
}

/* Gives an unused backup name, so that an earlier backup is never overwritten. */
static const char *retired_name(const ch_host *host, const char *path)
{
    const char *name = host->keep(host, "%s.retired", path);
    for (unsigned number = 2; ch_exists(name); number++)
        name = host->keep(host, "%s.retired-%u", path, number);
    return name;
}

static int retire_files(const ch_host *host, ch_error *err)
{
    CH_EACH_STRING (name, original_files) {
        const char *path = host->keep(host, "%s/%s", host->paths->home, name);
        const char *retired = retired_name(host, path);
        if (!is_original(host, path))
            continue;
        if (rename(path, retired) < 0)
            return ch_fail_errno(err, "cannot move %s out of the way", path);
        host->say(host, CH_LEVEL_INFO, "the original's %s is now %s", path, retired);
    }
    return 0;
}

static int set_up(const ch_host *host, const struct profile *profile, ch_error *err)
{
    const char *path = path_of(host, profile);
    CH_AUTO_STRBUF ch_strbuf old = {0};
    CH_AUTO_STRBUF ch_strbuf body = {0};
    CH_AUTO char *shell = profile->shell ? ch_find_program(profile->shell) : NULL;
    if (read_profile(path, &old, err) < 0 || (shell && make_body(host, profile, &body, err) < 0))
        return -1;
    CH_AUTO char *cleaned = profile_without_original(ch_strbuf_text(&old));
    CH_AUTO char *text = shell ? profile_with_block(cleaned, body.data) : ch_copy(cleaned);
    /* The user may have put lines of their own in the original's block. */
    const char *copy = ch_equal(cleaned, ch_strbuf_text(&old)) ? NULL : retired_name(host, path);
    if (copy && ch_write_file(copy, old.data, 0600, true, err) < 0)
        return -1;
    if (!ch_equal(text, ch_strbuf_text(&old)) && ch_write_file(path, text, 0666, true, err) < 0)
        return -1;
    if (copy)
        host->say(host, CH_LEVEL_INFO, "took the original's lines out of %s; %s is how it was",
                  path, copy);
    if (profile_names_original(text))
        host->say(host, CH_LEVEL_WARNING,
                  "%s still names the original's script, in a line of your own; take that out",
                  path);
    if (shell)
        host->say(host, CH_LEVEL_INFO, "set up %s in %s", profile->shell, path);
    return 0;
}

static int install(const ch_host *host, CH_UNUSED const ch_option *option,
                   CH_UNUSED const char *argument, ch_error *err)
{
    if (retire_files(host, err) < 0)
        return -1;
    EACH_PROFILE (profile)
        if (set_up(host, profile, err) < 0)
            return -1;
    host->say(host, CH_LEVEL_INFO, "open a new shell to use it");
    return 0;
}

static int uninstall(const ch_host *host, CH_UNUSED bool purge, ch_error *err)
{
    EACH_PROFILE (profile) {
        const char *path = path_of(host, profile);
        CH_AUTO_STRBUF ch_strbuf old = {0};
        if (profile->shell && read_profile(path, &old, err) < 0)
            return -1;
        CH_AUTO char *text = profile_with_block(ch_strbuf_text(&old), NULL);
        if (ch_equal(text, ch_strbuf_text(&old)))
            continue;
        struct stat status;
        bool only_ours = !*text && lstat(path, &status) == 0 && S_ISREG(status.st_mode);
        if (only_ours ? ch_remove_tree(path, err) < 0
                      : ch_write_file(path, text, 0666, true, err) < 0)
            return -1;
    }
    return ch_remove_tree(host->keep(host, "%s/shell", host->paths->state), err);
}

static void report_original(const ch_host *host, const char *path)
{
    host->finding(host, CH_LEVEL_WARNING,
                  host->keep(host, "the original copilot_here, in %s, shadows this one", path),
                  "run this copy with --install-shells");
}

static void doctor(const ch_host *host)
{
    CH_AUTO_STRVEC ch_strvec seen = {0};
    EACH_PROFILE (profile) {
        const char *path = path_of(host, profile);
        CH_AUTO_STRBUF ch_strbuf text = {0};
        ch_error ignored;
        if (!ch_list_has(ch_strvec_list(&seen), path) && read_profile(path, &text, &ignored) == 0 &&
            profile_names_original(ch_strbuf_text(&text)))
            report_original(host, path);
        ch_strvec_push(&seen, path);
    }
    CH_EACH_STRING (name, original_files) {
        const char *path = host->keep(host, "%s/%s", host->paths->home, name);
        if (is_original(host, path))
            report_original(host, path);
    }
}

static const ch_option options[] = {
    CH_OPTION(.name = "--install-shells", .group = CH_PROGRAM_GROUP, .action = CH_ACTION_RUN,
              .flags = CH_OPTION_TOLERANT, .run = install,
              .help = "set up bash, zsh, fish and PowerShell, and retire the original"),
    CH_OPTION(.name = "--complete-after", .argument = "WORD", .action = CH_ACTION_RUN,
              .flags = CH_OPTION_TOLERANT | CH_OPTION_HIDDEN, .run = complete_after,
              .help = "list the words that may follow, for a shell's completion"),
    {0},
};

static const ch_ops ops = {.size = sizeof ops, .doctor = doctor, .uninstall = uninstall};

CH_PLUGIN(.kind = CH_KIND_COMMAND, .order = 10, .name = "shells",
          .help = "shell set-up and completions", .options = options, .ops = &ops)
