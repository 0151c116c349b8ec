#include "args.h"

#include "loader/names.h"
#include "util/strvec.h"
#include "util/text.h"

#include <ctype.h>

/* Whether the word is the long flag as PowerShell users write it: -NoPull for --no-pull. */
static bool is_powershell_spelling(const char *word, const char *flag)
{
    if (word[1] == '-' || !ch_skip_prefix(flag, "--"))
        return false;
    for (word++; *(flag += strspn(flag, "-")); flag++, word++)
        if (tolower((unsigned char)*word) != tolower((unsigned char)*flag))
            return false;
    return !*word;
}

static const char *spelled_in(const char *word, const char *const *flags)
{
    CH_EACH_STRING (flag, flags)
        if (ch_equal(word, flag) || is_powershell_spelling(word, flag))
            return flag;
    return NULL;
}

bool args_agent_keeps(const ch_agent *agent, const struct declared_option *declared)
{
    const char *name = declared->option.name;
    return (ch_list_has(agent->plain_flags, name) || ch_list_has(agent->value_flags, name) ||
            ch_list_has(agent->optional_flags, name) || ch_list_has(agent->variadic_flags, name)) &&
           !declared->option.only_with && !plugin_has_older_abi(declared->owner) &&
           names_is_new("option", name);
}

static const struct declared_option *find_option(const char *name)
{
    const struct declared_option *exact = tables_option(name);
    EACH (const struct declared_option, known, &declared_options)
        if (!exact && (is_powershell_spelling(name, known->option.name) ||
                       spelled_in(name, known->option.aliases)))
            return known;
    return exact;
}

/* Gives our option of that name, or NULL if the word is for the agent. If the agent has a flag with
 * the same name as an option that is new since 1.0, the agent gets it, and ours is
 * "--bundled-NAME". */
static const struct declared_option *find_ours(const char *name, const ch_agent *agent)
{
    const struct declared_option *declared = find_option(name);
    const char *ours = ch_skip_prefix(name, "--" NAMES_PREFIX);
    if (!declared && ours)
        return tables_option(keep("--%s", ours));
    return declared && args_agent_keeps(agent, declared) ? NULL : declared;
}

static bool is_flag(const char *word)
{
    return word[0] == '-' && word[1];
}

static bool is_among(const char *flag, const char *const *words)
{
    CH_EACH_STRING (word, words)
        if (is_flag(word) && spelled_in(word, CH_LIST(flag)))
            return true;
    return false;
}

static bool is_value(const char *word)
{
    return word && !is_flag(word);
}

/* These two take the flag at `*at` with its values, and leave `*at` on the last word taken. */
static int take_ours(const struct declared_option *declared, const char *attached,
                     const char *const **at, struct args *args, ch_error *err)
{
    const ch_option *option = &declared->option;
    const char *next = (*at)[1];
    struct given_option *given = keep_alloc(sizeof *given);
    *given = (struct given_option){declared, attached};
    if (attached && (!option->argument || (option->flags & CH_OPTION_REST)))
        return ch_fail(err, "%s takes no \"=\" and value", option->name);
    if (option->flags & CH_OPTION_REST) {
        args->exec = *at + 1 + ch_equal(next, "--");
        *at += ch_list_count(*at) - 1;
    } else if (option->argument && !attached && !(option->flags & CH_OPTION_ONLY_ATTACHED)) {
        bool optional = option->flags & CH_OPTION_OPTIONAL;
        if (!optional && !next)
            return ch_fail(err, "%s needs a value: %s %s", option->name, option->name,
                           option->argument);
        if (!optional || is_value(next))
            given->argument = *++*at;
    }
    list_add(&args->options, given);
    return 0;
}

static void take_agents_flag(const ch_agent *agent, const char *const **at, struct args *args)
{
    const char *const *const tables[] = {agent->plain_flags, agent->value_flags,
                                         agent->optional_flags, agent->variadic_flags};
    const char *flag = **at;
    for (size_t i = 0; i < CH_COUNT(tables); i++)
        if (spelled_in(flag, tables[i]))
            flag = spelled_in(flag, tables[i]);
    list_add(&args->for_agent, flag);
    if (((*at)[1] && ch_list_has(agent->value_flags, flag)) ||
        (is_value((*at)[1]) && ch_list_has(agent->optional_flags, flag)))
        list_add(&args->for_agent, *++*at);
    while (is_value((*at)[1]) && ch_list_has(agent->variadic_flags, flag))
        list_add(&args->for_agent, *++*at);
}

int args_parse(const char *const *words, const ch_agent *agent, struct args *args, ch_error *err)
{
    static const ch_agent unknown;
    agent = agent ? agent : &unknown;
    *args = (struct args){0};
    for (const char *const *at = words; *at; at++) {
        const char *word = *at;
        bool subcommand = !args->bare.count && ch_list_has(agent->subcommands, word);
        if (subcommand || ch_equal(word, "--")) {
            CH_EACH_STRING (rest, at + !subcommand)
                list_add(&args->for_agent, rest);
            break;
        }
        if (!is_flag(word)) {
            list_add(&args->bare, word);
            continue;
        }
        const char *equals = strchr(word, '=');
        CH_AUTO char *name = ch_copy_n(word, strcspn(word, "="));
        const struct declared_option *declared = is_flag(name) ? find_ours(name, agent) : NULL;
        const char *companion = declared ? declared->option.only_with : NULL;
        if (!declared || (companion && !is_among(companion, words)))
            take_agents_flag(agent, &at, args);
        else if (take_ours(declared, equals ? equals + 1 : NULL, &at, args, err) < 0)
            return -1;
    }
    return 0;
}
