/* The options, settings, settings files and agents that plugins have declared. */
#ifndef CH_CORE_TABLES_H
#define CH_CORE_TABLES_H

#include "loader.h"

/* Each starts with its public struct, so a pointer to that is a pointer to this. */
struct declared_option {
    ch_option option;
    struct plugin *owner;
};

struct declared_setting {
    ch_setting setting;
    struct plugin *owner;
};

struct declared_file {
    ch_file file; /* `describe` is NULL for the files that hold settings */
    struct plugin *owner;
    const struct declared_setting *only; /* in a file that holds one value: its setting */
};

struct declared_agent {
    ch_agent agent;
    struct plugin *owner;
};

extern struct list declared_options, declared_settings, declared_files, declared_agents;

#define CONFIG_FILE "config.ini"

/* Before any table is added: lets an older plugin keep the names of its settings and files that one
 * of the others has taken since. */
void tables_reserve_names(const struct plugin *older, const struct list *others);
int tables_add_plugin(struct plugin *plugin, ch_error *err);
int tables_add_option(const ch_host *host, const ch_option *option, ch_error *err);
int tables_add_agent(const ch_host *host, const ch_agent *agent, ch_error *err);

/* By its name or an alias, exactly. */
const struct declared_option *tables_option(const char *spelling);
/* By a value's name, such as "secret NPM.host" for the declared "secret *.host". */
const struct declared_setting *tables_setting(const char *name);
const struct declared_file *tables_file(const char *name);
/* The options that filter or close the network, joined by "or", for advice in a message. */
const char *tables_network_options(void);
/* By its name or an alias, in any letter case. */
const struct declared_agent *tables_agent(const char *name);

#endif
