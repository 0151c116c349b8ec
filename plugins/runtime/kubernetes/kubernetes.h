/* The parts of the Kubernetes runtime. */
#ifndef CH_KUBERNETES_H
#define CH_KUBERNETES_H

#include "common/engine/json.h"
#include "util/spawn.h"
#include "util/strvec.h"

/* A pod has two containers. The sandbox sees only its mounts; the other holds the whole volume. */
#define SANDBOX_CONTAINER "sandbox"
#define FILES_CONTAINER "files"
#define PEER_FOLDER "/copilot_here-tools"
#define PEER PEER_FOLDER "/copy-peer" /* copies files in and out; see core/copy/peer.c */
#define RUN_LABEL "copilot-here/run"

enum {
    CALL_SECONDS = 60 /* the timeout for one call of kubectl */
};

/* Where a sandbox is. It is saved, since the user may choose another context meanwhile. */
struct cluster {
    const char *kubeconfig, *context, *namespace; /* each may be empty, for kubectl's default */
    const char *claim;                            /* of a named sandbox's volume, or empty */
};

/* ---- kubectl.c ---- */

/* The cluster that the settings and kubectl's own configuration choose today. */
int cluster_choose(const ch_host *host, struct cluster *cluster, ch_error *err);
/* Gives 1, or 0 if the folder has no record. */
int cluster_load(const ch_host *host, const char *folder, struct cluster *cluster, ch_error *err);
int cluster_save(const char *folder, const struct cluster *cluster, ch_error *err);
void cluster_forget(const char *folder);
/* Loads the record from the run's folder, and fails if there is none. */
int cluster_of(const ch_host *host, const ch_place *place, struct cluster *cluster, ch_error *err);

/* The process for kubectl with these words. Its lists last until the program ends. */
ch_process kubectl_process(const ch_host *host, const struct cluster *cluster,
                           const char *const *words);
/* The same, to run a command in a container of the place's pod with its input passed on. */
ch_process kubectl_exec(const ch_host *host, const struct cluster *cluster, const ch_place *place,
                        const char *container, const char *const *command);
/* Runs kubectl. If `answer` is not NULL, it gets the output as JSON, or NULL if there was none. */
int kubectl_call(const ch_host *host, const struct cluster *cluster, const char *const *words,
                 cJSON **answer, ch_error *err);
/* Creates the object, and gives it as the cluster has stored it. */
int kubectl_create(const ch_host *host, const struct cluster *cluster, const ch_place *place,
                   const cJSON *object, cJSON **created, ch_error *err);
const char *pod_name(const ch_host *host, const ch_place *place);

/* ---- objects.c ---- */

int pod_object(const ch_host *host, const ch_plan *plan, const struct cluster *cluster,
               const ch_volume *volume, cJSON **pod, ch_error *err);
cJSON *claim_object(const ch_host *host, const char *name);
/* A NetworkPolicy that denies all traffic to and from the pod, and is deleted with the pod. */
cJSON *policy_object(const ch_host *host, const ch_place *place, const cJSON *pod);

/* ---- status.c ---- */

/* Gives the pod, or NULL if the cluster has none of that name. */
int pod_get(const ch_host *host, const struct cluster *cluster, const ch_place *place, cJSON **pod,
            ch_error *err);
bool pod_holds_files(const cJSON *pod);
int pod_await(const ch_host *host, const struct cluster *cluster, const ch_place *place,
              ch_error *err);
/* Fills the error, and gives true, if the cluster knows why the sandbox ended. */
bool pod_explain_end(const ch_host *host, const ch_place *place, ch_error *err);

/* ---- seal.c ---- */

/* Cuts the pod off from the network, and fails unless that is shown to have worked. */
int pod_seal(const ch_host *host, const struct cluster *cluster, const ch_place *place,
             ch_error *err);

/* ---- doctor.c ---- */

void kubernetes_doctor(const ch_host *host);

/* The plugin's state. */
struct kubernetes {
    struct cluster chosen; /* its context is NULL until it has been looked up */
    ch_strvec *lists;      /* the argv and env of each kubectl_process() */
    size_t list_count;
    const char *to_pull; /* an image that the node should pull again */
    /* Whether the user's run has an open network, or is cut off ("sealed"). Neither is set if there
     * is no such run. */
    bool run_is_open, run_is_sealed;
    /* The same for a run that was killed. While it is cleaned up, side plans work for that run. */
    bool after_open_run, after_sealed_run;
};

#endif
