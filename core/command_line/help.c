#include "help.h"

#include "base/ui.h"
#include "loader/names.h"
#include "request.h"
#include "util/text.h"

enum {
    HELP_COLUMN = 32,
    WIDTH = 100,
    OVERVIEW_COLUMN = 26,
    TOPIC_COLUMN = 19,
    OVERVIEW_WIDTH = 80,
};

static const char usage[] =
    "Runs GitHub Copilot CLI, or another coding agent, in a sandbox that sees this\n"
    "folder and nothing else. Flags that are not ours go to the agent.\n"
    "\n"
    "Usage: copilot_here [OPTION...] [PROMPT] [-- AGENT'S ARGUMENTS]";

static void print_wrapped(const char *label, const char *text, size_t column, size_t width)
{
    if (strlen(label) > column - 2) {
        ui_print("%s", label);
        label = "";
    }
    do {
        size_t length = strnlen(text, width - column);
        while (text[length] && text[length] != ' ' && memchr(text, ' ', length))
            length--;
        ui_print("%-*s%.*s", (int)column, label, (int)length, text);
        text += length + (text[length] == ' ');
        label = "";
    } while (*text);
}

static const char *synopsis_of(const ch_option *option)
{
    CH_AUTO char *aliases = ch_list_join(option->aliases, ", ");
    CH_AUTO char *argument = ch_option_argument(option);
    return keep("  %s%s%s%s", option->name, *aliases ? ", " : "", aliases, argument);
}

/* A group's heading as one word: "Named sandboxes" gives "named-sandboxes". */
static const char *topic_of(const ch_option *option)
{
    char *topic = keep_own(ch_lower(ch_copy(option->group)));
    for (char *space; (space = strchr(topic, ' '));)
        *space = '-';
    return topic;
}

static bool starts_group(const ch_option *const *listed, size_t at)
{
    return at == 0 || !ch_equal(listed[at]->group, listed[at - 1]->group);
}

/* A plugin of ABI 1.0 has no `prominence` field. Release 1.0 listed all of its options in --help,
 * so they are all still named there. */
static bool is_always_named(const ch_option *option)
{
    return option->prominence == CH_HELP_NAMED ||
           plugin_has_older_abi(((const struct declared_option *)option)->owner);
}

/* Names the group's common options, and then as many others as fit on the line. */
static void print_topic(const ch_option *const *group)
{
    const size_t room = OVERVIEW_WIDTH - TOPIC_COLUMN;
    CH_AUTO_STRBUF ch_strbuf names = {0};
    for (int common = 1; common >= 0; common--) {
        for (size_t i = 0; group[i] && (i == 0 || !starts_group(group, i)); i++) {
            const ch_option *option = group[i];
            bool fits = names.length + strlen(option->name) < room;
            if (is_always_named(option) == common && option->prominence != CH_HELP_EVERYDAY &&
                !option->only_with && (common || fits))
                ch_strbuf_printf(&names, "%s%s", names.length ? " " : "", option->name);
        }
    }
    print_wrapped(keep("  %s", topic_of(*group)), ch_strbuf_text(&names), TOPIC_COLUMN,
                  OVERVIEW_WIDTH);
}

static void print_overview(const ch_option *const *listed)
{
    printf("%s\n\n", usage);
    for (size_t i = 0; listed[i]; i++)
        if (listed[i]->prominence == CH_HELP_EVERYDAY)
            print_wrapped(synopsis_of(listed[i]), listed[i]->help, OVERVIEW_COLUMN, OVERVIEW_WIDTH);
    puts("\nFor every flag of a topic use --help=TOPIC, and for all of them --help=all:");
    for (size_t i = 0; listed[i]; i++)
        if (starts_group(listed, i))
            print_topic(listed + i);
}

/* Whether the topic that the user typed selects this group. It may be "all", the start of any word
 * in the group's name, or one of the group's flags. */
static bool is_asked_for(const ch_option *const *group, const char *topic)
{
    const char *word = keep_own(ch_lower(ch_copy(topic)));
    if (ch_equal(word, "all") || strstr(keep("-%s", topic_of(*group)), keep("-%s", word)))
        return true;
    for (size_t i = 0; group[i] && (i == 0 || !starts_group(group, i)); i++)
        if (ch_equal(group[i]->name + strspn(group[i]->name, "-"), word + strspn(word, "-")))
            return true;
    return false;
}

/* Gives whether any group was the one asked for. */
static bool print_groups(const ch_option *const *listed, const char *topic)
{
    bool found = false;
    bool printing = false;
    for (size_t i = 0; listed[i]; i++) {
        if (starts_group(listed, i) && (printing = is_asked_for(listed + i, topic))) {
            if (found)
                puts("");
            ui_print("%s", listed[i]->group);
            found = true;
        }
        if (printing)
            print_wrapped(synopsis_of(listed[i]), listed[i]->help, HELP_COLUMN, WIDTH);
    }
    return found;
}

int help_print(const ch_host *host, CH_UNUSED const ch_option *option, const char *topic,
               ch_error *err)
{
    CH_AUTO const ch_option **listed = ch_listed_options(host);
    if (ch_equal_any_case(topic, "all"))
        printf("%s\n       copilot_yolo does the same with --yolo.\n\n", usage);
    if (topic && !print_groups(listed, topic))
        return ch_fail(err, "the help has no topic \"%.100s\"; --help lists the topics", topic);
    /* In "--help undo" the topic was parsed as a prompt, so try the prompt as a topic. */
    if (!topic && !(request.prompt && print_groups(listed, request.prompt)))
        print_overview(listed);
    return 0;
}

int help_print_version(CH_UNUSED const ch_host *host, CH_UNUSED const ch_option *option,
                       CH_UNUSED const char *argument, CH_UNUSED ch_error *err)
{
    printf(PACKAGE_VERSION "\nplugin ABI %d.%d\n", CH_ABI_MAJOR, CH_ABI_MINOR);
    return 0;
}
