/*
 * An agent: --tool own-claude runs the build of Claude Code that config.ini names.
 *
 *     [own-claude]
 *     program = /opt/claude/claude
 */
#include <copilot_here/plugin.h>
#include <stdlib.h>

#define NAME "own-claude"
#define API "api.anthropic.com"
#define KEY "ANTHROPIC_API_KEY"
#define YOLO "--dangerously-skip-permissions"
#define BIN_INSIDE "/run/" NAME
#define STATE_INSIDE CH_SANDBOX_HOME "/.claude"

static int declare(const ch_host *host, ch_error *err)
{
    ch_agent agent =
        CH_AGENT(.name = NAME, .help = "your own build of Claude Code",
                 .value_flags = CH_LIST("--append-system-prompt", "--max-turns", "--output-format",
                                        "--permission-mode", "--settings"),
                 .yolo_flags = CH_LIST(YOLO, "--allow-dangerously-skip-permissions",
                                       "--permission-mode=bypassPermissions"));
    return host->declare_agent(host, &agent, err);
}

static int add_command(const ch_host *host, ch_plan *plan, ch_error *err)
{
    const ch_request *request = host->request;
    enum {
        MOST_OWN_WORDS = 9
    };
    size_t count = 0;
    CH_EACH_STRING (word, request->arguments)
        count++;
    const char **argv = calloc(count + MOST_OWN_WORDS + 1, sizeof *argv), **next = argv;
    if (!argv)
        return ch_fail(err, "out of memory");

    *next++ = "claude";
    if (request->agent_help)
        *next++ = "--help";
    if (request->yolo)
        *next++ = YOLO;
    if (request->model)
        *next++ = host->keep(host, "--model=%s", request->model);
    if (request->resume_last)
        *next++ = "--continue";
    if (request->resume)
        *next++ = request->session ? host->keep(host, "--resume=%s", request->session) : "--resume";
    CH_EACH_STRING (word, request->arguments)
        *next++ = word;
    if (request->prompt) {
        *next++ = "--print";
        *next++ = "--"; /* a prompt may start with a dash */
        *next++ = request->prompt;
    }

    ch_command command = {CH_ENTRY(ch_command), .argv = argv};
    int result = host->add(host, plan, &command.entry, err);
    free(argv);
    return result;
}

static int contribute(const ch_host *host, ch_plan *plan, ch_error *err)
{
    const ch_value *program = host->value(host, NAME ".program");
    if (!program || program->text[0] != '/')
        return ch_fail(err,
                       "give the full path of Claude Code as \"program\" under [" NAME "] in "
                       "%s/config.ini",
                       host->paths->global);

    const ch_mount mounts[] = {
        {CH_ENTRY(ch_mount), .entry.role = CH_ROLE_AGENT, .entry.origin = program->origin,
         .source = program->text, .target = BIN_INSIDE "/claude", .access = CH_ACCESS_READ_ONLY},
        {CH_ENTRY(ch_mount), .entry.role = CH_ROLE_STATE, .source = host->state_folder(host),
         .target = STATE_INSIDE, .access = CH_ACCESS_READ_WRITE},
    };
    for (size_t i = 0; i < sizeof mounts / sizeof *mounts; i++)
        if (mounts[i].source && host->add(host, plan, &mounts[i].entry, err) < 0)
            return -1;

    const ch_variable variables[] = {
        {CH_ENTRY(ch_variable), .name = "PATH", .value = BIN_INSIDE, .join = CH_JOIN_PREPEND_PATH},
        /* Otherwise .claude.json lies in the home, which does not last. */
        {CH_ENTRY(ch_variable), .name = "CLAUDE_CONFIG_DIR", .value = STATE_INSIDE},
        /* Updates and telemetry would only be blocked. */
        {CH_ENTRY(ch_variable), .name = "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", .value = "1"},
    };
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++)
        if (host->add(host, plan, &variables[i].entry, err) < 0)
            return -1;

    const ch_rule rules[] = {
        {CH_ENTRY(ch_rule), .host = API, .methods = CH_LIST("POST"),
         .paths = CH_LIST("/v1/messages", "/v1/messages/count_tokens")},
        {CH_ENTRY(ch_rule), .host = API, .methods = CH_LIST("GET", "HEAD"),
         .paths = CH_LIST("/api/hello", "/api/claude_code/*")},
    };
    for (size_t i = 0; i < sizeof rules / sizeof *rules; i++)
        if (host->add(host, plan, &rules[i].entry, err) < 0)
            return -1;

    ch_secret key = {CH_ENTRY(ch_secret), .name = KEY, .value = getenv(KEY), .hosts = CH_LIST(API),
                     .header = "x-api-key"};
    if (key.value && *key.value && host->add(host, plan, &key.entry, err) < 0)
        return -1;

    return host->request->exec ? 0 : add_command(host, plan, err);
}

static const ch_setting settings[] = {
    CH_SETTING(.name = NAME ".program", .flags = CH_SETTING_NOT_LOCAL,
               .help = "the full path of Claude Code's program"),
    {0},
};

static const ch_ops ops = {.size = sizeof ops, .declare = declare, .contribute = contribute};

CH_PLUGIN(.kind = CH_KIND_AGENT, .order = 90, .name = NAME, .help = "your own build of Claude Code",
          .settings = settings, .ops = &ops)
