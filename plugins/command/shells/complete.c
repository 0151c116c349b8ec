#include "complete.h"

#include "util/text.h"

static void offer(const char *word, const char *help)
{
    CH_AUTO char *safe_word = ch_printable(word, false);
    CH_AUTO char *safe_help = ch_printable(help ? help : "", false);
    printf("%s\t%s\n", safe_word, safe_help);
}

static void offer_values(const ch_host *host, const ch_option *option)
{
    CH_EACH_STRING (word, option->completions ? option->completions(host) : NULL)
        offer(word, NULL);
    for (const ch_setting *setting = NULL; (setting = host->next_setting(host, setting));)
        CH_EACH_STRING (choice, ch_equal(setting->name, option->setting) ? setting->choices : NULL)
            offer(choice, NULL);
    for (const ch_agent *agent = NULL; (agent = host->next_agent(host, agent));)
        if (ch_equal(option->setting, "agent.name"))
            offer(agent->name, agent->help);
    for (const ch_plugin *plugin = NULL; (plugin = host->next_plugin(host, plugin));)
        if (ch_equal(option->setting, "runtime.name") && plugin->kind == CH_KIND_RUNTIME)
            offer(plugin->name, plugin->help);
}

int complete_after(const ch_host *host, CH_UNUSED const ch_option *option, const char *argument,
                   CH_UNUSED ch_error *err)
{
    CH_AUTO const ch_option **listed = ch_listed_options(host);
    for (const ch_option **at = listed; *at; at++) {
        bool named = ch_equal((*at)->name, argument) || ch_list_has((*at)->aliases, argument);
        if (named && (*at)->argument && !((*at)->flags & CH_OPTION_ONLY_ATTACHED)) {
            offer_values(host, *at); /* with none, the shell offers files */
            return 0;
        }
    }
    for (const ch_option **at = listed; *at; at++) {
        offer((*at)->name, (*at)->help);
        CH_EACH_STRING (alias, (*at)->aliases)
            if (!ch_equal(alias, "-?")) /* a shell would expand it as a glob */
                offer(alias, (*at)->help);
    }
    return 0;
}
