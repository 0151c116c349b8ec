/* The settings of the sandbox's git: few of the user's, and what the sandbox itself calls for. */
#include "mount/git/git.h"
#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

/* None of these can hold a secret or name a program. */
static const char *const carried_keys[] = {
    "user.name",          "user.email",     "author.name",
    "author.email",       "committer.name", "committer.email",
    "init.defaultbranch", "core.autocrlf",  "core.eol",
    "pull.rebase",        "pull.ff",        NULL,
};

static const char *const carried_variables[] = {
    "GIT_AUTHOR_NAME",
    "GIT_AUTHOR_EMAIL",
    "GIT_COMMITTER_NAME",
    "GIT_COMMITTER_EMAIL",
    "EMAIL",
    NULL,
};

/* With a read-only config a branch cannot record its upstream, and the other worktrees' logs cannot
 * be trimmed. Those that the host adds during the run must not be pruned. */
static const char protected_settings[] = "[push]\n\tdefault = current\n"
                                         "[branch]\n\tautoSetupMerge = false\n"
                                         "[gc]\n\tworktreePruneExpire = never\n"
                                         "\treflogExpire = never\n"
                                         "\treflogExpireUnreachable = never\n";

static const char token_helper[] = "!f() { test \"$1\" != get || printf "
                                   "'username=x-access-token\\npassword=%s\\n' \"$GH_TOKEN\"; }; f";

static int unsign(const ch_host *host, ch_plan *plan, ch_error *err)
{
    const git_state *state = host->state;
    if (!git_config_on(&state->config, "commit.gpgsign") &&
        !git_config_on(&state->config, "tag.gpgsign"))
        return 0;
    /* The repository's own config may ask for it, and only this variable outranks that. */
    if (CH_ADD(host, plan, err, ch_variable, .name = "GIT_CONFIG_PARAMETERS",
               .value = "'commit.gpgSign=false' 'tag.gpgSign=false'",
               .join = CH_JOIN_APPEND_WORDS) < 0)
        return -1;
    return state->repository.work_tree
               ? CH_ADD(host, plan, err, ch_note,
                        .text =
                            "Commits made in the sandbox are not signed: your key stays outside.")
               : 0;
}

int inside_contribute(const ch_host *host, ch_plan *plan, ch_error *err)
{
    const git_state *state = host->state;
    bool addressed = git_config_get(&state->config, "user.email") ||
                     git_config_get(&state->config, "committer.email");
    CH_EACH_STRING (name, carried_variables) {
        const char *value = ch_getenv(name);
        addressed |= value && ch_has_suffix(name, "EMAIL");
        if (value && ch_add_variable(host, plan, name, value, err) < 0)
            return -1;
    }
    if (state->repository.work_tree && !addressed &&
        CH_ADD(host, plan, err, ch_note,
               .text = "Git has no e-mail address for commits: run `git config --global user.email "
                       "ADDRESS` on the host.") < 0)
        return -1;
    return unsign(host, plan, err);
}

static void put_quoted(ch_strbuf *file, const char *text)
{
    ch_strbuf_puts(file, "\"");
    for (; *text; text++)
        ch_strbuf_printf(file, "%s%c", strchr("\"\\\n", *text) ? "\\" : "",
                         *text == '\n' ? 'n' : *text);
    ch_strbuf_puts(file, "\"");
}

static void put_setting(ch_strbuf *file, const char *key, const char *subsection, const char *value)
{
    size_t length = strcspn(key, ".");
    ch_strbuf_printf(file, "[%.*s%s", (int)length, key, subsection ? " " : "");
    if (subsection)
        put_quoted(file, subsection);
    ch_strbuf_printf(file, "]\n\t%s = ", key + length + 1);
    put_quoted(file, value);
    ch_strbuf_puts(file, "\n");
}

static void put_token(ch_strbuf *file, const char *git_host, bool keep_ssh)
{
    static const char *const ssh_forms[][2] = {
        {"git@", ":"}, {"ssh://git@", "/"}, {"ssh://git@", ":22/"}, {"ssh://git@ssh.", ":443/"}};
    CH_AUTO char *url = ch_format("https://%s/", git_host);
    put_setting(file, "credential.helper", url, "");
    put_setting(file, "credential.helper", url, token_helper);
    for (size_t i = 0; !keep_ssh && i < CH_COUNT(ssh_forms); i++) {
        CH_AUTO char *form = ch_format("%s%s%s", ssh_forms[i][0], git_host, ssh_forms[i][1]);
        put_setting(file, "url.insteadOf", url, form);
    }
    if (!keep_ssh && ch_has_suffix(git_host, ".ghe.com")) { /* the user is the tenant's name */
        CH_AUTO char *form = ch_format("%.*s@%s:", (int)strcspn(git_host, "."), git_host, git_host);
        put_setting(file, "url.insteadOf", url, form);
    }
}

int inside_write(const ch_host *host, const ch_plan *plan, ch_error *err)
{
    const git_state *state = host->state;
    CH_AUTO_STRBUF ch_strbuf file = {0};
    put_setting(&file, "safe.directory", NULL, "*");
    CH_EACH_STRING (key, carried_keys) {
        const char *value = git_config_get(&state->config, key);
        if (value)
            put_setting(&file, key, NULL, value);
    }
    if (state->protected_config)
        ch_strbuf_puts(&file, protected_settings);
    bool ssh = ch_setting_on(host, "git.ssh_agent") && ch_network_of(host, plan) == CH_NETWORK_OPEN;
    CH_EACH (ch_secret, secret, host, plan)
        CH_EACH_STRING (git_host, ch_equal(secret->name, "GH_TOKEN") ? secret->git_hosts : NULL)
            put_token(&file, git_host, ssh);

    /* Git reads both files, so one of the user's own can be mounted beside ours. */
    const ch_mount *holder = ch_mount_holding(host, plan, CH_SANDBOX_HOME "/.gitconfig");
    bool taken = holder && tree_is_users(holder);
    return ch_write_below(host->place(plan)->home, taken ? ".config/git/config" : ".gitconfig",
                          file.data, file.length, 0644, false, err);
}
