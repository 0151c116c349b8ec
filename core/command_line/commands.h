/* The commands that show and change what the core knows. */
#ifndef CH_CORE_COMMANDS_H
#define CH_CORE_COMMANDS_H

#include "args.h"
#include "util/options.h"

/* Carries out an option whose action is not CH_ACTION_VALUE. Gives an exit code, or -1. */
int commands_run(const struct given_option *given, ch_error *err);

ch_command_function commands_list_agents, commands_list_runtimes, commands_list_plugins,
    commands_list_settings, commands_list_models, commands_install_agent, commands_import_config;
void commands_doctor(const ch_host *host);

/* NULL, with an error that lists the agents, if there is none of that name. */
const struct declared_agent *commands_find_agent(const char *name, ch_error *err);

#endif
