/* Writes the global git config for the sandbox: the user's settings that are safe to copy, and
 * those that git needs in a sandbox. */
#include "common/git/carry.h"
#include "mount/git/git.h"
#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

enum {
    INSTALL_LIMIT = 16 << 20
};

static const char *const carried_variables[] = {
    "GIT_AUTHOR_NAME",
    "GIT_AUTHOR_EMAIL",
    "GIT_COMMITTER_NAME",
    "GIT_COMMITTER_EMAIL",
    "EMAIL",
    "GIT_LFS_SKIP_SMUDGE",
    "HUSKY",
    NULL,
};

/* `git gc` must not expire reflogs, since other worktrees' are read-only. Nor may it prune
 * worktrees, since one that the host adds during the run looks missing from inside. */
static const char protected_settings[] = "[gc]\n\tworktreePruneExpire = never\n"
                                         "\treflogExpire = never\n"
                                         "\treflogExpireUnreachable = never\n";

const char *inside_address(const ch_host *host)
{
    const git_config *config = &((git_state *)host->state)->config;
    const char *const candidates[] = {ch_getenv("GIT_COMMITTER_EMAIL"),
                                      git_config_get(config, "committer.email"),
                                      git_config_get(config, "user.email"), ch_getenv("EMAIL")};
    for (size_t i = 0; i < CH_COUNT(candidates); i++)
        if (candidates[i])
            return candidates[i];
    return NULL;
}

int inside_contribute(const ch_host *host, ch_plan *plan, ch_error *err)
{
    CH_EACH_STRING (name, carried_variables)
        if (ch_getenv(name) && ch_add_variable(host, plan, name, ch_getenv(name), err) < 0)
            return -1;
    return 0;
}

/* Our global config makes each filter required, but the repository's config could override that. So
 * this sets it in GIT_CONFIG_PARAMETERS, which overrides both. */
static int overrule_optional_filters(const ch_host *host, ch_plan *plan, ch_error *err)
{
    const git_config *config = &((git_state *)host->state)->config;
    CH_AUTO_STRVEC ch_strvec names = {0};
    git_list_filters(config, &names);
    CH_EACH_STRING (name, ch_strvec_list(&names)) {
        CH_AUTO char *key = ch_format("filter.%s.required", name);
        CH_AUTO char *word = ch_format("'%s=true'", key);
        if (git_config_get(config, key) && !git_config_on(config, key) && !strpbrk(name, "'=") &&
            CH_ADD(host, plan, err, ch_variable, .name = "GIT_CONFIG_PARAMETERS", .value = word,
                   .join = CH_JOIN_APPEND_WORDS) < 0)
            return -1;
    }
    return 0;
}

/* The GitHub token and network rules come from an agent plugin, so a plain --exec has neither. */
static int explain_missing_token(const ch_host *host, ch_plan *plan, ch_error *err)
{
    CH_AUTO char *url = git_config_remote_url(&((git_state *)host->state)->config, "origin");
    if (!url || host->request->agent || ch_network_of(host, plan) != CH_NETWORK_FILTERED ||
        (!strstr(url, "github.com") && !strstr(url, ".ghe.com")))
        return 0;
    CH_EACH (ch_secret, secret, host, plan)
        if (ch_list_count(secret->git_hosts))
            return 0;
    return CH_ADD(host, plan, err, ch_note,
                  .text = "Git has no token for origin, and no rule for it unless you added one: "
                          "--tool copilot gives this command both.");
}

int inside_adjust(const ch_host *host, ch_plan *plan, ch_error *err)
{
    const git_state *state = host->state;
    if (state->repository.work_tree && !inside_address(host) &&
        CH_ADD(host, plan, err, ch_note,
               .text = "Git has no e-mail address for commits: run `git config --global user.email "
                       "ADDRESS` on the host.") < 0)
        return -1;
    return overrule_optional_filters(host, plan, err) < 0 ? -1
                                                          : explain_missing_token(host, plan, err);
}

static void put_token(ch_strbuf *file, const char *variable, const char *git_host, bool keep_ssh)
{
    static const char *const ssh_forms[][2] = {
        {"git@", ":"}, {"ssh://git@", "/"}, {"ssh://git@", ":22/"}, {"ssh://git@ssh.", ":443/"}};
    CH_AUTO char *helper_key = ch_format("credential.https://%s/.helper", git_host);
    CH_AUTO char *rewrite_key = ch_format("url.https://%s/.insteadof", git_host);
    CH_AUTO char *helper = ch_format("!f() { test \"$1\" != get || printf "
                                     "'username=x-access-token\\npassword=%%s\\n' \"$%s\"; }; f",
                                     variable);
    git_config_put(file, helper_key, "");
    git_config_put(file, helper_key, helper);
    for (size_t i = 0; !keep_ssh && i < CH_COUNT(ssh_forms); i++) {
        CH_AUTO char *form = ch_format("%s%s%s", ssh_forms[i][0], git_host, ssh_forms[i][1]);
        git_config_put(file, rewrite_key, form);
    }
    /* there, the SSH user name is the tenant's name */
    if (!keep_ssh && ch_has_suffix(git_host, ".ghe.com")) {
        CH_AUTO char *form = ch_format("%.*s@%s:", (int)strcspn(git_host, "."), git_host, git_host);
        git_config_put(file, rewrite_key, form);
    }
}

/* Each host gets the first secret that the plan allows git to send there. */
static void put_tokens(const ch_host *host, const ch_plan *plan, bool keep_ssh, ch_strbuf *file)
{
    static const char name_letters[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
    CH_AUTO_STRVEC ch_strvec served = {0};
    CH_EACH (ch_secret, secret, host, plan) {
        CH_EACH_STRING (git_host, secret->git_hosts) {
            if (secret->name[strspn(secret->name, name_letters)] ||
                ch_list_has(ch_strvec_list(&served), git_host))
                continue;
            ch_strvec_push(&served, git_host);
            put_token(file, secret->name, git_host, keep_ssh);
        }
    }
}

static int put_user_settings(const ch_host *host, const ch_plan *plan, bool ssh, ch_strbuf *file,
                             ch_error *err)
{
    const git_state *state = host->state;
    const char *top = state->repository.work_tree;
    const ch_mount *workspace = (const void *)host->find(plan, ch_mount_kind, CH_ROLE_WORKSPACE);
    CH_AUTO_STRVEC ch_strvec writable = {0}, left_out = {0};
    if (!ch_path_below(host->paths->home, host->paths->project))
        ch_strvec_push(&writable, host->paths->project);
    CH_EACH (ch_mount, mount, host, plan)
        if (mount->access == CH_ACCESS_READ_WRITE)
            ch_strvec_push(&writable, mount->source);
    const git_carry carry = {
        .home = host->paths->home,
        .share = host->place(plan)->share,
        .repository = top ? &state->repository : NULL,
        .copy_at = top && workspace && workspace->stands_for ? host->sandbox_path(host, top) : NULL,
        .writable = ch_strvec_list(&writable),
        .ssh = ssh,
        .left_out = &left_out};
    if (git_carry_settings(&carry, &state->config, file, err) < 0)
        return -1;
    CH_EACH_STRING (sentence, top ? ch_strvec_list(&left_out) : NULL)
        host->say(host, CH_LEVEL_WARNING, "%s", sentence);

    const char *hooks = git_config_get_trusted(&state->config, "core.hookspath");
    CH_AUTO char *path =
        hooks && strspn(hooks, "/~") ? ch_path_expand(hooks, carry.home, "/") : NULL;
    CH_AUTO char *real = path ? ch_path_resolve(path) : NULL;
    CH_AUTO char *seen = real ? path_in_sandbox(host, plan, real) : NULL;
    if (seen || ch_equal(real, "/dev/null"))
        git_config_put(file, "core.hookspath", seen ? seen : real);
    return 0;
}

static int write_global_config(const ch_host *host, const ch_plan *plan, const ch_strbuf *file,
                               ch_error *err)
{
    const ch_place *place = host->place(plan);
    const ch_mount *holder = ch_mount_holding(host, plan, CH_SANDBOX_HOME "/.gitconfig");
    /* If the user mounted their own ~/.gitconfig, use git's other global file. Git reads both. */
    const char *name = holder && tree_is_users(holder) ? ".config/git/config" : ".gitconfig";
    if (!place->name)
        return ch_write_below(place->home, name, file->data, file->length, 0644, false, err);
    /* A named sandbox keeps what `git config --global` adds to its file. So that file only includes
     * ours, which is written again at each start. */
    static const char include[] = "[include]\n\tpath = " CH_SANDBOX_SHARE "/git/config\n";
    if (ch_write_below(place->share, "git/config", file->data, file->length, 0644, false, err) < 0)
        return -1;
    return ch_write_below(place->home, name, include, strlen(include), 0644, false, err);
}

int inside_write(const ch_host *host, const ch_plan *plan, ch_error *err)
{
    const git_state *state = host->state;
    CH_AUTO_STRBUF ch_strbuf file = {0};
    bool ssh = ch_setting_on(host, "git.ssh_agent") && ch_network_of(host, plan) == CH_NETWORK_OPEN;
    if (state->protected_config) {
        ch_strbuf_puts(&file, protected_settings);
        git_config_put(&file, "push.default", "current"); /* the user's own value comes later */
    }
    ch_strbuf_puts(&file, ch_strbuf_text(&state->required_filters));
    if (put_user_settings(host, plan, ssh, &file, err) < 0 ||
        signing_prepare(host, plan, &file, err) < 0)
        return -1;
    put_tokens(host, plan, ssh, &file);
    return write_global_config(host, plan, &file, err);
}

int inside_install(const ch_host *host, const ch_plan *plan, const char *folder, const char *name,
                   const char *target, ch_error *err)
{
    CH_AUTO char *path = ch_path_join(folder, name);
    CH_AUTO_STRBUF ch_strbuf content = {0};
    int found = ch_read_file(path, INSTALL_LIMIT, &content, err);
    if (found <= 0)
        return found < 0 ? -1 : ch_fail(err, "%s is missing; install copilot_here again", path);
    return ch_write_below(host->place(plan)->share, target, content.data, content.length, 0755,
                          false, err);
}
