#include "help.h"

#include "base/keep.h"
#include "base/ui.h"
#include "util/text.h"

enum {
    HELP_COLUMN = 32,
    WIDTH = 100
};

static const char usage[] =
    "Runs a coding agent in a sandbox that sees this folder and nothing else.\n"
    "\n"
    "Usage: copilot_here [OPTION...] [PROMPT] [-- AGENT'S ARGUMENTS]\n"
    "       copilot_yolo [OPTION...] [PROMPT] [-- AGENT'S ARGUMENTS]\n"
    "\n"
    "Flags that are not listed here go to the agent.";

static void print_option(const ch_option *option)
{
    CH_AUTO char *aliases = ch_list_join(option->aliases, ", ");
    CH_AUTO char *argument = ch_option_argument(option);
    const char *names = keep("  %s%s%s%s", option->name, *aliases ? ", " : "", aliases, argument);
    if (strlen(names) > HELP_COLUMN - 2) {
        ui_print("%s", names);
        names = "";
    }
    const char *rest = option->help;
    do {
        size_t length = strnlen(rest, WIDTH - HELP_COLUMN);
        while (rest[length] && rest[length] != ' ' && memchr(rest, ' ', length))
            length--;
        ui_print("%-*s%.*s", HELP_COLUMN, names, (int)length, rest);
        rest += length + (rest[length] == ' ');
        names = "";
    } while (*rest);
}

int help_print(const ch_host *host, CH_UNUSED const ch_option *option,
               CH_UNUSED const char *argument, CH_UNUSED ch_error *err)
{
    puts(usage);
    CH_AUTO const ch_option **listed = ch_listed_options(host);
    for (size_t i = 0; listed[i]; i++) {
        if (i == 0 || !ch_equal(listed[i]->group, listed[i - 1]->group)) {
            puts("");
            ui_print("%s", listed[i]->group);
        }
        print_option(listed[i]);
    }
    return 0;
}

int help_print_version(CH_UNUSED const ch_host *host, CH_UNUSED const ch_option *option,
                       CH_UNUSED const char *argument, CH_UNUSED ch_error *err)
{
    printf(PACKAGE_VERSION "\nplugin ABI %d.%d\n", CH_ABI_MAJOR, CH_ABI_MINOR);
    return 0;
}
