/* The briefing: text that tells the model that it is in a sandbox, what it cannot reach, and which
 * flags the user can pass to allow more. */
#include "common/agent/agent.h"

#include "util/entries.h"
#include "util/text.h"

enum {
    LIST_LIMIT = 40 /* lists are kept short, since every request to the model includes them */
};

/* A project can choose paths and patterns. Each is shortened, kept to one line and put in
 * backticks, so that the model does not read it as an instruction. */
static void add_quoted(ch_strbuf *text, const char *words)
{
    CH_AUTO char *plain = ch_printable(words, false);
    for (char *at = plain; (at = strchr(at, '`'));)
        *at = '?';
    ch_strbuf_printf(text, "`%.300s`", plain);
}

static void add_list(ch_strbuf *text, const char *before, const ch_strvec *items)
{
    for (size_t i = 0; i < items->count && i < LIST_LIMIT; i++) {
        ch_strbuf_puts(text, i ? ", " : before);
        add_quoted(text, items->items[i]);
    }
    if (items->count > LIST_LIMIT)
        ch_strbuf_printf(text, " and %zu more", items->count - LIST_LIMIT);
    ch_strbuf_puts(text, items->count ? ".\n" : "");
}

static void push_once(ch_strvec *items, const char *item)
{
    if (!ch_list_has(ch_strvec_list(items), item))
        ch_strvec_push(items, item);
}

static void describe_files(const ch_host *host, const ch_plan *plan, ch_strbuf *text)
{
    CH_AUTO_STRVEC ch_strvec writable = {0};
    CH_AUTO_STRVEC ch_strvec readable = {0};
    CH_AUTO_STRVEC ch_strvec protected = {0};
    CH_AUTO_STRVEC ch_strvec hidden = {0};
    CH_EACH (ch_mount, mount, host, plan) {
        bool is_user_mount =
            mount->protection != CH_PROTECTION_NONE && mount->access != CH_ACCESS_HIDDEN;
        if (is_user_mount && !ch_equal(mount->entry.role, CH_ROLE_MIRROR))
            push_once(mount->access == CH_ACCESS_READ_WRITE ? &writable : &readable, mount->target);
        else if (ch_equal(mount->entry.role, CH_ROLE_COVER) && mount->access == CH_ACCESS_READ_ONLY)
            push_once(&protected, mount->target);
    }
    CH_EACH (ch_hide, hide, host, plan)
        push_once(&hidden, hide->pattern);
    add_list(text, "- Mounted read-write: ", &writable);
    add_list(text, "- Mounted read-only: ", &readable);
    add_list(text, "- Protected from changes: ", &protected);
    add_list(text, "- Hidden on purpose, so that they look empty; do not recreate them: ", &hidden);
    const ch_mount *workspace = (const void *)host->find(plan, ch_mount_kind, CH_ROLE_WORKSPACE);
    if (workspace && workspace->protection == CH_PROTECTION_COPY)
        ch_strbuf_puts(text, "- The project is a private copy. Your work reaches the user's own "
                             "files only when it is taken back.\n");
    ch_strbuf_printf(text,
                     "- The rest of the user's machine is not visible. The home folder and /tmp "
                     "are the sandbox's own%s. For another folder, ask the user to start again "
                     "with `--mount PATH` or `--mount-rw PATH`, and for a variable with `--env "
                     "NAME`.\n",
                     host->request->sandbox ? "" : ", and are thrown away at the end");
}

static bool has_option(const ch_host *host, const char *name)
{
    for (const ch_option *option = NULL; (option = host->next_option(host, option));)
        if (ch_equal(option->name, name))
            return true;
    return false;
}

static void describe_filter(const ch_host *host, const ch_plan *plan, ch_strbuf *text)
{
    CH_AUTO_STRVEC ch_strvec hosts = {0};
    CH_EACH (ch_rule, rule, host, plan)
        if (!rule->deny)
            push_once(&hosts, rule->host);
    ch_strbuf_puts(text, "- The network is filtered by a proxy, which answers 403 to what is not "
                         "allowed. Other mirrors, proxies and tools are blocked too, so do not try "
                         "them. Ask the user to run `copilot_here --allow-host HOST` on the host");
    if (has_option(host, "--allow-preset"))
        ch_strbuf_puts(text, ", or `copilot_here --allow-preset NAME` for a package registry such "
                             "as npm");
    ch_strbuf_puts(text, ", and then try again.\n");
    add_list(text, "- Hosts that are allowed, some only for certain paths: ", &hosts);
}

static void describe_network(const ch_host *host, const ch_plan *plan, ch_strbuf *text)
{
    ch_network_mode mode = ch_network_of(host, plan);
    if (mode == CH_NETWORK_FILTERED)
        describe_filter(host, plan, text);
    else if (mode == CH_NETWORK_NONE)
        ch_strbuf_puts(text, "- There is no network. If you need one, ask the user to start again "
                             "without `--offline`.\n");
    else
        ch_strbuf_printf(text, "- The internet can be reached%s.\n",
                         mode == CH_NETWORK_OPEN ? "" : ", through a proxy that records requests");
    CH_EACH (ch_gate, gate, host, plan)
        if (gate->use == CH_GATE_HOST_PORT || gate->use == CH_GATE_PUBLISH)
            ch_strbuf_printf(text, "- Port %u here is joined to port %u of the user's machine.\n",
                             gate->port, gate->host_port);
    ch_strbuf_puts(text,
                   "- localhost is the sandbox's own. The user can pass `--host-port PORT` to "
                   "let you reach a server of theirs, or `--publish PORT` to reach yours.\n");
}

char *agent_briefing(const ch_host *host, const ch_plan *plan)
{
    ch_strbuf text = {0};
    if (!ch_setting_on(host, "agent.briefing"))
        return ch_strbuf_take(&text);
    ch_strbuf_puts(&text, "# You are in a copilot_here sandbox\n\n"
                          "The user chose its limits, and only they can change them, from outside. "
                          "When one stops you, do not look for a way round it: say what you need "
                          "and which command allows it.\n\n");
    describe_files(host, plan, &text);
    describe_network(host, plan, &text);
    ch_strbuf_puts(&text, "- `session-info` prints the details.\n");
    return ch_strbuf_take(&text);
}
