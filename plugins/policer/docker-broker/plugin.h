/* What the parts of the plugin share. */
#ifndef CH_BROKER_PLUGIN_H
#define CH_BROKER_PLUGIN_H

#include "protocol.h"
#include "rules.h"

struct state {
    struct rules rules;
    const char *text; /* the JSON of the rules in force; NULL while the broker is off */
    const char *folder;
    pid_t program, service; /* the broker's program and Podman's API service; 0 if not running */
    int channel;            /* to the program */
    ch_sandbox *sandbox;
    struct idle_sandbox *idle_sandboxes;
};

/* settings.c */
extern const ch_option broker_options[];
extern const ch_setting broker_settings[];
extern const ch_file broker_files[];
/* Reads the copy that is in force, and gives it in `source`, which is NULL if there is none. */
int read_rules(const ch_host *host, bool unapproved, const ch_source **source, struct rules *rules,
               ch_error *err);

/* program.c */
int broker_start(const ch_host *host, const ch_plan *plan, ch_error *err);
int broker_attach(const ch_host *host, ch_sandbox *sandbox, ch_error *err);
int broker_stop(const ch_host *host, const ch_plan *plan, ch_error *err);
int broker_recover(const ch_host *host, const ch_place *dead, ch_error *err);

/* service.c: Podman's API service, where none runs. Its socket is SERVICE_SOCKET in the folder. */
#define SERVICE_SOCKET "engine.sock"
int service_start(const char *const *cli, const char *folder, pid_t *pid, ch_error *err);
int service_await(const char *folder, pid_t *pid, ch_error *err);
/* Gives the endpoint on this machine for the connection that a remote client uses. */
int service_find(const ch_host *host, const char *const *cli, const char **endpoint, ch_error *err);
void service_stop(pid_t *pid);

/* idle_sandboxes.c: sandboxes that run no command. Each joins the network of a container that
 * publishes ports, or the base of a sealed network (see judge/seal.h), or is a gateway (see
 * judge/outbound.h). */
int dial_container(const ch_host *host, const struct order *order, int *fd, ch_error *err);
int start_idle_sandbox(const ch_host *host, const struct order *order, ch_error *err);
/* Ends the one in that container or network, or all for NULL. */
void release_idle_sandboxes(const ch_host *host, const char *container);

#endif
