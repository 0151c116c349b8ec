/* An agent that is a shell: it runs its prompt. It uses each kind of table and entry that an agent
 * has. */
#include <copilot_here/plugin.h>

static const ch_agent shell =
    CH_AGENT(.name = "shell", .help = "runs its prompt", .value_flags = CH_LIST("--level"));

static int declare(const ch_host *host, ch_error *err)
{
    return host->declare_agent(host, &shell, err);
}

static int contribute(const ch_host *host, ch_plan *plan, ch_error *err)
{
    const ch_request *request = host->request;
    const ch_command command = {CH_ENTRY(ch_command), .argv = CH_LIST("sh", "-c", request->prompt)};
    const ch_variable mood = {CH_ENTRY(ch_variable), .name = "MOOD",
                              .value = host->value(host, "shell.mood")->text};
    const ch_secret key = {CH_ENTRY(ch_secret), .name = "KEY", .value = "key_0123456789abcdef",
                           .hosts = CH_LIST("api.example"), .header = "Authorization"};
    const ch_rule rule = {CH_ENTRY(ch_rule), .host = "api.example", .paths = CH_LIST("/*")};
    const ch_mount state = {CH_ENTRY(ch_mount), .entry.role = CH_ROLE_STATE,
                            .source = host->state_folder(host), .target = CH_SANDBOX_HOME "/.shell",
                            .access = CH_ACCESS_READ_WRITE};
    const ch_entry *entries[] = {&command.entry,
                                 &mood.entry,
                                 &key.entry,
                                 &rule.entry,
                                 state.source ? &state.entry : NULL,
                                 NULL};
    for (const ch_entry **entry = entries; *entry; entry++)
        if (host->add(host, plan, *entry, err) < 0)
            return -1;
    return 0;
}

static const ch_setting settings[] = {
    CH_SETTING(.name = "shell.mood", .type = CH_CHOICE, .choices = CH_LIST("calm", "bold"),
               .fallback = "calm", .help = "the value of MOOD"),
    {0},
};

static const ch_option options[] = {
    CH_OPTION(.name = "--mood", .argument = "MOOD", .setting = "shell.mood", .help = "set MOOD"),
    {0},
};

static const ch_ops ops = {.size = sizeof ops, .declare = declare, .contribute = contribute};

CH_PLUGIN(.kind = CH_KIND_AGENT, .order = 90, .name = "shell", .help = "for tests",
          .options = options, .settings = settings, .ops = &ops)
