/*
 * The code that the Docker and Podman runtimes share. Each plugin describes how its engine differs
 * in a `struct engine_dialect`, keeps a `struct engine` as its state, and takes its operations from
 * here.
 */
#ifndef CH_ENGINE_ENGINE_H
#define CH_ENGINE_ENGINE_H

#include "json.h"
#include "live.h"
#include "remote.h"
#include "util/spawn.h"

enum {
    ENGINE_CALL_SECONDS = 60
};

/* What an engine says of itself. */
struct engine_facts {
    const char *version, *system, *kernel, *hostname, *architecture;
    const char *store; /* a file that changes whenever its images do, if it has one */
    bool rootless;
    bool remapped;   /* userns-remap is on, which shifts the UIDs of all containers */
    bool served;     /* a service runs the containers, and not the CLI itself */
    uint32_t limits; /* the CH_CAN_LIMIT_ bits that it enforces */
};

struct engine;

struct engine_dialect {
    const char *name;               /* of the plugin and the program */
    const char *title;              /* the name in messages, such as "Docker" */
    const char *const *info;        /* CLI arguments that print its facts as JSON */
    const char *const *remove;      /* CLI arguments that remove a container, running or not */
    const char *const *selectors;   /* the environment variables that choose an engine */
    bool maps_user_to_root;         /* when rootless, the user is root inside a container */
    const char *const *connections; /* CLI arguments that list its saved connections, or NULL */
    /* `build --network` takes a namespace's path, not a container. */
    bool build_joins_by_path;
    /* The flag of `run` that makes gVisor's file server enforce read-only mounts, or NULL if the
     * engine cannot pass one. */
    const char *gvisor_read_only_flag;
    bool progress_on_stderr; /* `pull` writes its progress to standard error */
    /* Sets `endpoint`, `context` and `selector` as the CLI would, without running it. */
    int (*locate)(const ch_host *host, struct engine *engine, ch_error *err);
    /* The strings may point into `info`. */
    void (*read_facts)(const ch_host *host, const cJSON *info, struct engine_facts *facts);
    /* Adds the flags of `run` that are its own. `network` is NULL for the default one. */
    void (*add_flags)(const struct engine *engine, const char *network, ch_strvec *argv);
    /* Adds the flags that make /run a folder that the sandbox can write. */
    void (*add_writable_run)(const struct engine *engine, ch_strvec *argv);
    /* The next step when it does not answer, in words that follow "To fix it, ". */
    const char *(*fix)(const struct engine *engine, const char *complaint);
};

struct engine_run;

struct engine {
    const struct engine_dialect *dialect;
    const char *cli[2];
    const char *endpoint; /* NULL if the CLI needs no service */
    const char *context;  /* the name of the endpoint, if it has one */
    const char *selector; /* NAME=VALUE that makes the CLI choose this engine again, or NULL */
    bool speaks_docker;   /* the endpoint is a Unix socket that serves Docker's HTTP API */
    /* Docker's config.json has "proxies", so the CLI would set HTTP_PROXY and the like in each
     * container unless we override them. */
    bool injects_proxies;
    cJSON *info;               /* the output of the engine's `info` */
    bool info_is_fresh;        /* `info` came from the engine, not from the cache */
    struct engine_facts facts; /* from `info` */
    const ch_plan *main_plan;
    struct engine_run *runs;
    struct paused paused;
    struct engine_remote remote;
};

extern const ch_runtime_ops engine_runtime_ops;

/* The plugin's ch_ops, except for `declare`, which the plugin supplies to set its dialect. */
#define ENGINE_OPS                                                                                 \
    .start = engine_start, .attach = engine_attach, .recover = engine_recover,                     \
    .doctor = engine_doctor, .remove_sandbox = engine_remove_volume, .release = engine_release

int engine_start(const ch_host *host, const ch_plan *plan, ch_error *err);
int engine_attach(const ch_host *host, ch_sandbox *sandbox, ch_error *err);
int engine_recover(const ch_host *host, const ch_place *dead, ch_error *err);
void engine_doctor(const ch_host *host);
void engine_release(const ch_host *host);

#endif
