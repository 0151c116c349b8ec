/* The command line, a word on each line, and the same text as SANDBOX_FLAGS. */
#include "command_line/args.h"
#include "image/engine-flags/engine_flags.h"
#include "util/strvec.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const ch_option options[] = {
    CH_OPTION(.name = "--prompt", .aliases = CH_LIST("-p"), .argument = "TEXT", .setting = "a.b"),
    CH_OPTION(.name = "--no-pull", .setting = "a.b"),
    CH_OPTION(.name = "--yes", .only_with = "--no-pull", .setting = "a.b"),
    CH_OPTION(.name = "--resume", .argument = "ID", .flags = CH_OPTION_OPTIONAL, .setting = "a.b"),
    CH_OPTION(.name = "--exec", .argument = "CMD", .flags = CH_OPTION_REST, .setting = "a.b"),
    {0},
};
static const ch_setting settings[] = {CH_SETTING(.name = "a.b"), {0}};
static const ch_agent agent = {.subcommands = CH_LIST("mcp"),
                               .value_flags = CH_LIST("--agent"),
                               .optional_flags = CH_LIST("--share"),
                               .variadic_flags = CH_LIST("--allow-tool")};

/* No word may reach the engine where it would be taken for the image. */
static int check_entry(CH_UNUSED const ch_host *host, CH_UNUSED ch_plan *plan,
                       const ch_entry *entry, CH_UNUSED ch_error *err)
{
    assert(entry->kind != ch_engine_flag_kind ||
           ((const ch_engine_flag *)entry)->argv[0][0] == '-');
    return 0;
}

static const ch_entry *no_entry(CH_UNUSED const ch_plan *plan, CH_UNUSED ch_entry_kind kind,
                                CH_UNUSED const ch_entry *previous)
{
    return NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    ch_plugin info = {.name = "fuzz", .options = options, .settings = settings};
    struct plugin plugin = {.host.add = check_entry, .host.next = no_entry, .info = &info};
    CH_AUTO char *text = ch_copy_n((const char *)data, size);
    CH_AUTO_STRVEC ch_strvec words = {0};
    struct args args;
    ch_error err;
    ch_strvec_split(&words, text, "\n");
    int declared = tables_add_plugin(&plugin, &err);
    assert(declared == 0);
    (void)args_parse(ch_strvec_list(&words), &agent, &args, &err);
    assert(args.options.count + args.for_agent.count + args.bare.count <= words.count);
    (void)engine_flags_add(&plugin.host, NULL, text, &err);
    declared_options = declared_settings = (struct list){0};
    keep_release();
    return 0;
}
