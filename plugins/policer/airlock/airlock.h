/* What the Airlock plugin's files share. The plugin works out the rules, and starts the program in
 * proxy/, which enforces them. */
#ifndef AIRLOCK_AIRLOCK_H
#define AIRLOCK_AIRLOCK_H

#include "common/json/rules_file.h"
#include "presets/presets.h"
#include "rules/channel.h"
#include "rules/rules.h"

#define NETWORK_FILE "network.json"
#define TRAFFIC_LOG "traffic.jsonl"
#define ADMIN_SOCKET "airlock.sock" /* in a run's private folder */
#define TRUST_FOLDER "airlock"      /* in the run's folder that the sandbox can see */

enum {
    PROXY_PORT = 31280
};

/* One network.json, or the lack of one. Start it as {0}. */
typedef struct network_file {
    const ch_source *source; /* or NULL */
    rules_switches switches;
    rule_set rules;
    bool github_read_only, github_origin_only;
    ch_strvec presets;  /* by their own names, and not by aliases */
    bool has_old_rules; /* the file has the key "rules", which is ignored with a warning */
} network_file;

#define AUTO_FILE CH_CLEANUP(network_file_free)

/* A Docker or Podman network, and an idle sandbox on it from which its containers are reached. */
typedef struct engine_network {
    const char *name;
    ch_sandbox *sandbox;
    cJSON *addresses; /* each container's IP address, by its names */
    int64_t listed;   /* when `addresses` was filled, in milliseconds */
} engine_network;

typedef struct airlock {
    bool simulating; /* a command wants the plan as it would be with Airlock on */
    bool on;
    network_file file; /* with the switches as they are for this run */
    rule_set unsaved;  /* the rule of --allow-host-once, so that the policy checks it */
    rule_set rules;    /* in force */
    /* Requests that the agent is known to make but does not need, whose blocks are not shown. */
    rule_set expected;
    cJSON *secrets; /* for the proxy */
    pid_t proxy;    /* or 0 */
    int channel;    /* the socket to the proxy */
    bool is_set_up; /* the proxy has been sent its rules and secrets */
    /* An image is built before the run's proxy has its rules and secrets, so a build gets a
     * separate proxy. */
    pid_t build_proxy;
    int build_channel;
    engine_network network;
    presets presets;
    /* For the summary: a line for each block, and the hosts to suggest for --allow-host. */
    ch_strvec blocked, fixes;
    ch_strvec preset_fixes; /* presets for the clients that were blocked */
} airlock;

/* network_file.c */
int network_file_read(const ch_source *source, network_file *file, ch_error *err);
/* Finds the network.json that applies. If `ceiling` is not NULL, it finds the one that would apply
 * without that file: a global one, or one in a parent folder. With `unapproved`, files that the
 * user has not approved count too. */
int network_file_choose(const ch_host *host, const ch_source *ceiling, bool unapproved,
                        network_file *chosen, ch_error *err);
bool network_file_enforces(const network_file *file);
/* The first rule that takes the place of the default ones for this host, or NULL. */
const rule *network_file_replacer(const network_file *file, const char *host);
void network_file_free(network_file *file);

/* effects.c */
int network_file_describe(const ch_host *host, const ch_source *source, ch_effects *effects,
                          ch_error *err);
/* A project's file that turns enforcing on needs no approval for its hosts, since the network would
 * be open without the file. Under --airlock it would not be open, so those hosts would widen
 * access. This function therefore asks for approval when such a file appears. `renew` says that the
 * user has just chosen the file. */
int network_file_pin(const ch_host *host, bool renew, ch_error *err);

/* github.c: adds the rules that the file's github_read_only and github_origin_only stand for. */
int github_denials(const network_file *file, const rule_set *defaults, rule_set *denials,
                   ch_error *err);

/* in_force.c: joins the plan's default rules to the user's, in the state and in the plan. */
int rules_put_in_force(const ch_host *host, ch_plan *plan, ch_error *err);

/* secrets.c */
int secrets_check_host(const ch_host *host, const char *value, ch_error *err);
int secrets_check_header(const ch_host *host, const char *value, ch_error *err);
int secrets_contribute(const ch_host *host, ch_plan *plan, ch_error *err);
/* Gives each secret's variable a placeholder, and keeps the pairs for the proxy. */
int secrets_hide(const ch_host *host, ch_plan *plan, ch_error *err);

/* environment.c: adds the proxy's gate, and the variables that make programs use it. */
int environment_add(const ch_host *host, ch_plan *plan, ch_error *err);
/* Adds the gate again, with the destinations of the rules as they are now. */
int environment_update_gate(const ch_host *host, ch_plan *plan, ch_error *err);
int environment_write_files(const ch_host *host, const ch_plan *plan, ch_error *err);

/* launch.c */
int proxy_spawn(const ch_host *host, ch_plan *plan, ch_error *err);
int proxy_set_up(const ch_host *host, const ch_plan *plan, ch_error *err);
int proxy_attach(const ch_host *host, ch_sandbox *sandbox, ch_error *err);
/* Serves the outbound gate of a side sandbox too. */
int proxy_add_gate(const ch_host *host, ch_sandbox *sandbox, const ch_gate *gate, ch_error *err);
/* In a named sandbox: sums up what was blocked since the command before. */
int proxy_after_command(const ch_host *host, ch_sandbox *sandbox, uint32_t running, ch_error *err);
int proxy_stop(const ch_host *host, const ch_plan *plan, ch_error *err);

/* engine_network.c */
int engine_network_join(const ch_host *host, const ch_plan *plan, ch_error *err);
/* Leaves -1 if no container has that name or address. */
int engine_network_dial(const ch_host *host, const char *name, uint16_t port, int *fd,
                        ch_error *err);
int engine_network_leave(const ch_host *host, ch_error *err);

/* commands.c, allow.c, learn.c and watch.c */
typedef int airlock_command(const ch_host *host, const ch_option *option, const char *argument,
                            ch_error *err);
airlock_command command_enable, command_disable, command_edit, command_show, command_explain,
    command_allow, command_allow_once, command_learn, command_watch;
/* Adds "project" to the order, sends it to this project's proxies, and counts those that took it.
 */
int proxies_tell(const ch_host *host, message_type type, cJSON *order, size_t *count,
                 ch_error *err);
extern const rules_file network_rules_file;
/* Builds the plan as if Airlock were on, and runs nothing. That checks approvals and the policy,
 * and fills in the plugin's state, such as the rules in force. */
int simulate_run(const ch_host *host, ch_error *err);
/* The rule that passes any TCP protocol to this host and port, as JSON. */
cJSON *tunnel_rule(const url *target);
/* Reads what a user typed: a URL, whose scheme may be left out. */
int read_user_url(const char *text, bool pattern, url *target, ch_error *err);

#endif
