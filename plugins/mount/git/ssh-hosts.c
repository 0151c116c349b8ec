/* Tells the sandbox's ssh what the user's ssh config says about the hosts of the git remotes. */
#include "common/git/carry.h"
#include "mount/git/git.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

enum {
    HOST_LIMIT = 16,
    SSH_SECONDS = 10,
    FILE_LIMIT = 16 << 20,
};

/* The name comes from the repository, and ssh may put it into a shell command from the user's ssh
 * config, such as `Match exec`. */
static bool is_plain_name(const char *name)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
    return *name && *name != '-' && !name[strspn(name, allowed)];
}

/* The host of ssh://[USER@]HOST[:PORT]/PATH or [USER@]HOST:PATH, or NULL for any other URL. */
static char *ssh_host_of(const char *url)
{
    const char *scheme = strstr(url, "://");
    if (scheme ? !ch_skip_prefix(url, "ssh://") && !ch_skip_prefix(url, "git+ssh://")
               : url[strcspn(url, ":/")] != ':')
        return NULL;
    const char *start = scheme ? scheme + strlen("://") : url;
    CH_AUTO char *authority = ch_copy_n(start, strcspn(start, ":/"));
    const char *at = strrchr(authority, '@');
    const char *name = at ? at + 1 : authority;
    return is_plain_name(name) ? ch_copy(name) : NULL;
}

static void add_host_of(const char *url, ch_strvec *hosts)
{
    CH_AUTO char *name = url ? ssh_host_of(url) : NULL;
    if (name && hosts->count < HOST_LIMIT && !ch_list_has(ch_strvec_list(hosts), name))
        ch_strvec_push(hosts, name);
}

static void list_hosts(const git_state *state, ch_strvec *hosts)
{
    const git_config *config = &state->config;
    for (size_t i = 0; i < config->count; i++) {
        const git_setting *item = &config->items[i];
        if (item->local && !git_setting_is_in(item, &state->repository))
            continue;
        CH_AUTO char *base = git_config_subsection(item->key, "url", "insteadof");
        CH_AUTO char *push_base = git_config_subsection(item->key, "url", "pushinsteadof");
        bool is_url =
            (ch_skip_prefix(item->key, "remote.") || ch_skip_prefix(item->key, "submodule.")) &&
            ch_has_suffix(item->key, "url");
        add_host_of(is_url ? item->value : base ? base : push_base, hosts);
    }
}

/* Copies in an IdentityFile's public key. With that, ssh picks the matching key from the agent,
 * which matters to a user who has two accounts on one host. */
static int put_identity(const ch_host *host, const ch_plan *plan, const char *value,
                        ch_strbuf *text, ch_error *err)
{
    CH_AUTO char *path = ch_path_expand(value, host->paths->home, "/");
    CH_AUTO char *public = ch_format("%s%s", path, ch_has_suffix(path, ".pub") ? "" : ".pub");
    CH_AUTO_STRBUF ch_strbuf key = {0};
    ch_error unreadable;
    if (ch_read_file(public, FILE_LIMIT, &key, &unreadable) <= 0 || strstr(key.data, "PRIVATE KEY"))
        return 0;
    CH_AUTO char *name = ch_format("git/ssh-key-%zu.pub", text->length);
    ch_strbuf_printf(text, "    identityfile " CH_SANDBOX_SHARE "/%s\n", name);
    return ch_write_below(host->place(plan)->share, name, key.data, key.length, 0600, false, err);
}

static int put_host(const ch_host *host, const ch_plan *plan, const char *name,
                    const ch_strvec *lines, ch_strbuf *text, ch_error *err)
{
    ch_strbuf_printf(text, "Host %s\n", name);
    CH_EACH_STRING (line, ch_strvec_list(lines)) {
        CH_AUTO char *key = ch_copy_n(line, strcspn(line, " "));
        const char *value = line + strlen(key) + (line[strlen(key)] != '\0');
        if (ch_list_has(CH_LIST("hostname", "user", "port", "hostkeyalias"), key) &&
            !strpbrk(value, "\"\\"))
            ch_strbuf_printf(text, "    %s \"%s\"\n", key, value);
        else if (ch_equal(key, "identityfile") && put_identity(host, plan, value, text, err) < 0)
            return -1;
        else if (ch_list_has(CH_LIST("proxyjump", "proxycommand"), key))
            host->say(host, CH_LEVEL_WARNING,
                      "your ssh reaches %s through a proxy, which the sandbox does not use; push "
                      "to it from the host",
                      name);
    }
    return 0;
}

int ssh_write_hosts(const ch_host *host, const ch_plan *plan, ch_error *err)
{
    const char *home = host->place(plan)->home;
    CH_AUTO char *ssh = ch_find_program("ssh");
    CH_AUTO char *own = ch_path_join(host->paths->home, ".ssh/config");
    CH_AUTO_STRBUF ch_strbuf text = {0};
    ch_error ignored;
    if (!ssh || !ch_exists(own) ||
        (ch_read_below(home, ".ssh/config", FILE_LIMIT, &text, &ignored) > 0 &&
         !ch_skip_prefix(text.data, CH_GENERATED_HEADER)))
        return 0;
    CH_AUTO_STRVEC ch_strvec names = {0};
    list_hosts(host->state, &names);
    ch_strbuf_truncate(&text, 0);
    ch_strbuf_puts(&text, CH_GENERATED_HEADER);
    CH_EACH_STRING (name, ch_strvec_list(&names)) {
        CH_AUTO_STRBUF ch_strbuf output = {0};
        CH_AUTO_STRVEC ch_strvec lines = {0};
        const ch_process process = {.argv = CH_LIST(ssh, "-G", "-F", own, "--", name),
                                    .own_session = true};
        if (ch_run(&process, SSH_SECONDS, &output, err) != 0) {
            host->say(host, CH_LEVEL_WARNING, "cannot read %s: %s", own, err->message);
            return 0;
        }
        ch_strvec_split(&lines, ch_strbuf_text(&output), "\n");
        if (put_host(host, plan, name, &lines, &text, err) < 0)
            return -1;
    }
    return ch_write_below(home, ".ssh/config", text.data, text.length, 0600, false, err);
}
