/* The manual pages' lists of options and settings, in roff, from the tables. */
#include "util/options.h"
#include "util/text.h"

/* Escapes the text for roff. The leading \& keeps a dot at its start from being read as a
 * request. */
static void put_text(const char *text)
{
    CH_AUTO char *safe = ch_printable(text, false);
    (void)fputs("\\&", stdout);
    for (const char *at = safe; *at; at++) {
        const char *escape = *at == '\\' ? "\\e" : *at == '-' ? "\\-" : *at == '"' ? "\\(dq" : NULL;
        printf("%.*s", escape ? (int)strlen(escape) : 1, escape ? escape : at);
    }
}

static void put_line(const char *before, const char *text, const char *after)
{
    (void)fputs(before, stdout);
    put_text(text);
    (void)fputs(after, stdout);
}

static void print_options(const ch_host *host)
{
    CH_AUTO const ch_option **listed = ch_listed_options(host);
    for (size_t i = 0; listed[i]; i++) {
        const ch_option *option = listed[i];
        CH_AUTO char *argument = ch_option_argument(option);
        if (i == 0 || !ch_equal(option->group, listed[i - 1]->group))
            put_line(".SS ", option->group, "\n");
        put_line(".TP\n\\fB", option->name, "\\fR");
        CH_EACH_STRING (alias, option->aliases)
            put_line(", \\fB", alias, "\\fR");
        put_line("\\fI", argument, "\\fR\n");
        put_line("", option->help, "\n");
    }
}

static void print_setting(const ch_host *host, const ch_setting *setting)
{
    static const char *const types[] = {
        [CH_TEXT] = "TEXT", [CH_BOOLEAN] = "true|false", [CH_NUMBER] = "NUMBER",
        [CH_SIZE] = "SIZE", [CH_DECIMAL] = "NUMBER",     [CH_DURATION] = "TIME"};
    const char *type = setting->type < CH_COUNT(types) ? types[setting->type] : NULL;
    const char *dot = strrchr(setting->name, '.');
    CH_AUTO char *choices = ch_list_join(setting->choices, "|");
    const char *name =
        host->keep(host, "[%.*s] %s", (int)(dot - setting->name), setting->name, dot + 1);
    put_line(".TP\n\\fB", setting->file ? setting->file : name,
             setting->file ? "\\fR: " : "\\fR = ");
    put_line("\\fI", type ? type : choices,
             setting->flags & CH_SETTING_LIST ? "\\fR, ...\n" : "\\fR\n");
    put_line("", setting->help ? setting->help : "", ".\n");
    if (setting->fallback)
        put_line("The default is ", setting->fallback, ".\n");
    if (setting->flags & CH_SETTING_NOT_LOCAL)
        puts("A project cannot set it.");
    else if (setting->grant)
        puts("In a project, a value that widens the sandbox needs approval.");
}

static int print_part(const ch_host *host, CH_UNUSED const ch_option *option, const char *argument,
                      ch_error *err)
{
    if (ch_equal(argument, "options")) {
        print_options(host);
        return 0;
    }
    if (!ch_equal(argument, "settings"))
        return ch_fail(err, "--print-manual takes \"options\" or \"settings\"");
    for (const ch_setting *setting = NULL; (setting = host->next_setting(host, setting));)
        if (!(setting->flags & CH_SETTING_ONLY_FLAG))
            print_setting(host, setting);
    return 0;
}

static const ch_option options[] = {
    CH_OPTION(.name = "--print-manual", .argument = "PART", .flags = CH_OPTION_HIDDEN,
              .action = CH_ACTION_RUN, .run = print_part,
              .help = "print a list for the manual pages"),
    {0},
};

CH_PLUGIN(.kind = CH_KIND_COMMAND, .order = 30, .name = "manual",
          .help = "the manual pages' lists of options and settings", .options = options)
