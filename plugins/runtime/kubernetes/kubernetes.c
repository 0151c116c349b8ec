/* The Kubernetes runtime: one pod for each sandbox, with copies of the mounts. */
#include "kubernetes.h"

#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#include <time.h>

/* Marker files in the run's folder on the host. kubernetes-exec creates the first if the connection
 * was lost or the command was killed. The second records that the run had an open network. */
#define ENDED_BADLY "kubernetes-ended-badly"
#define WAS_OPEN "kubernetes-open-network"

enum {
    SECONDS_A_DAY = 24 * 60 * 60
};

/* Starts copy-peer, the program that copies files in and out of the pod. If the pod does not have
 * it yet, the script prints "?" and reads it from standard input. $0 is its size in bytes. */
static const char start_peer[] =
    "[ -x " PEER " ] || { printf '?'; head -c \"$0\" >" PEER ".$$ && chmod +x " PEER
    ".$$ && mv " PEER ".$$ " PEER "; } && exec " PEER " serve";

static const char *in_place(const ch_host *host, const ch_place *place, const char *name)
{
    return host->keep(host, "%s/%s", place->folder, name);
}

static int probe(CH_UNUSED const ch_host *host, ch_error *err)
{
    CH_AUTO char *program = ch_find_program("kubectl");
    return program ? 0 : ch_fail(err, "kubectl is not on the PATH; install it");
}

static bool needs_copies(CH_UNUSED const ch_host *host)
{
    return true;
}

/* ---- The volume, and the pod that holds it --------------------------------------------------- */

static const char *namespace_of(const ch_host *host, const cJSON *object)
{
    return host->keep(host, "%s", engine_text(object, "metadata.namespace"));
}

/* A named sandbox stays in the cluster that has its volume. */
static int find_or_make_claim(const ch_host *host, const ch_place *place, struct cluster *cluster,
                              ch_error *err)
{
    ENGINE_JSON cJSON *claim = NULL;
    int found = cluster_load(host, place->lasting, cluster, err);
    if (found < 0 || (found && kubectl_call(host, cluster,
                                            CH_LIST("get", "persistentvolumeclaim", cluster->claim,
                                                    "--ignore-not-found", "--output=json"),
                                            &claim, err) < 0))
        return -1;
    if (claim)
        return 0;
    if (!found && cluster_choose(host, cluster, err) < 0)
        return -1;
    if (!found)
        cluster->claim = pod_name(host, place);
    ENGINE_JSON cJSON *wanted = claim_object(host, cluster->claim);
    if (cluster_save(place->lasting, cluster, err) < 0 ||
        kubectl_create(host, cluster, place, wanted, &claim, err) < 0)
        return -1;
    cluster->namespace = namespace_of(host, claim);
    return cluster_save(place->lasting, cluster, err);
}

static int open_volume(const ch_host *host, const ch_plan *plan, const ch_volume *volume,
                       ch_error *err)
{
    const ch_place *place = host->place(plan);
    struct cluster cluster;
    ENGINE_JSON cJSON *wanted = NULL;
    ENGINE_JSON cJSON *pod = NULL;
    if ((place->lasting ? find_or_make_claim(host, place, &cluster, err)
                        : cluster_choose(host, &cluster, err)) < 0 ||
        pod_object(host, plan, &cluster, volume, &wanted, err) < 0 ||
        cluster_save(place->folder, &cluster, err) < 0)
        return -1;
    if (kubectl_create(host, &cluster, place, wanted, &pod, err) < 0) {
        /* Forget the pod only if it was surely not created. After any other error it may exist, and
         * close_volume() needs the record to delete it. */
        CH_EACH_STRING (refusal, CH_LIST("Error from server", "refused", "no such host", "invalid"))
            if (strstr(err->message, refusal))
                cluster_forget(place->folder);
        return -1;
    }
    cluster.namespace = namespace_of(host, pod);
    return cluster_save(place->folder, &cluster, err) < 0 ? -1
                                                          : pod_await(host, &cluster, place, err);
}

static int serve_volume(const ch_host *host, const ch_place *place, const ch_volume *volume, int fd,
                        int errors, pid_t *pid, ch_error *err)
{
    struct cluster cluster;
    struct stat program;
    if (cluster_of(host, place, &cluster, err) < 0)
        return -1;
    if (stat(volume->program, &program) < 0)
        return ch_fail_errno(err, "cannot use %s", volume->program);
    const char *size = host->keep(host, "%jd", (intmax_t)program.st_size);
    ch_process process =
        kubectl_exec(host, &cluster, place, FILES_CONTAINER, CH_LIST("sh", "-c", start_peer, size));
    process.in = process.out = CH_FD(fd);
    process.err = CH_FD(errors);
    return ch_spawn(&process, pid, err);
}

static int find_volume(const ch_host *host, const ch_place *place, ch_error *err)
{
    struct cluster cluster;
    ENGINE_JSON cJSON *pod = NULL;
    int found = cluster_load(host, place->folder, &cluster, err);
    if (found <= 0)
        return found;
    return pod_get(host, &cluster, place, &pod, err) < 0 ? -1 : pod_holds_files(pod);
}

/* Deletes the pod, and the cluster then removes its NetworkPolicy. For a named sandbox this waits,
 * since the next start needs the volume to be free. */
static int close_volume(const ch_host *host, const ch_place *place, ch_error *err)
{
    struct cluster cluster;
    int found = cluster_load(host, place->folder, &cluster, err);
    const char *name = pod_name(host, place);
    if (found > 0 && kubectl_call(host, &cluster,
                                  CH_LIST("delete", "pod", name, "--ignore-not-found",
                                          *cluster.claim ? "--wait=true" : "--wait=false"),
                                  NULL, err) < 0)
        return ch_fail_within(err, "cannot delete the pod %s", name);
    return found < 0 ? -1 : 0;
}

static int remove_sandbox(const ch_host *host, const ch_place *place, CH_UNUSED const char *project,
                          ch_error *err)
{
    struct cluster cluster;
    int found = cluster_load(host, place->lasting, &cluster, err);
    if (found > 0 && kubectl_call(host, &cluster,
                                  CH_LIST("delete", "persistentvolumeclaim", cluster.claim,
                                          "--ignore-not-found", "--wait=false"),
                                  NULL, err) < 0)
        return ch_fail_within(err, "cannot delete the volume claim %s", cluster.claim);
    return found < 0 ? -1 : 0;
}

/* ---- The sandbox ----------------------------------------------------------------------------- */

static int adjust(const ch_host *host, ch_plan *plan, CH_UNUSED ch_error *err)
{
    struct kubernetes *state = host->state;
    state->run_is_open = !host->request->dry_run && ch_network_of(host, plan) == CH_NETWORK_OPEN;
    state->run_is_sealed = ch_network_of(host, plan) != CH_NETWORK_OPEN;
    return 0;
}

static int prefetch(const ch_host *host, ch_plan *plan, ch_error *err)
{
    struct kubernetes *state = host->state;
    state->after_open_run = state->after_sealed_run = false;
    if (!state->run_is_open)
        return 0;
    return ch_write_file(in_place(host, host->place(plan), WAS_OPEN), "", 0600, false, err);
}

static int recover(const ch_host *host, const ch_place *dead, CH_UNUSED ch_error *err)
{
    struct kubernetes *state = host->state;
    state->after_sealed_run = !ch_exists(in_place(host, dead, WAS_OPEN));
    state->after_open_run = !state->after_sealed_run;
    return 0;
}

/* Whether the pod must be cut off from the network. A side plan, such as one that packs a clone's
 * commits, asks for no network only so that it never has more access than its run. If that run's
 * network is open, the side plan is not cut off either, so it works on a cluster that does not
 * enforce NetworkPolicy. */
static bool needs_seal(const ch_host *host, const ch_plan *plan)
{
    const struct kubernetes *state = host->state;
    if (ch_network_of(host, plan) == CH_NETWORK_OPEN)
        return false;
    bool is_main = host->find(plan, ch_mount_kind, CH_ROLE_WORKSPACE) != NULL;
    if (is_main || state->run_is_sealed || state->after_sealed_run)
        return true;
    return !state->run_is_open && !state->after_open_run;
}

static int launch(const ch_host *host, const ch_plan *plan, const ch_launch *launch, pid_t *pid,
                  ch_error *err)
{
    const ch_place *place = host->place(plan);
    struct cluster cluster;
    if (cluster_of(host, place, &cluster, err) < 0 ||
        (needs_seal(host, plan) && pod_seal(host, &cluster, place, err) < 0))
        return -1;
    ch_process process = kubectl_exec(host, &cluster, place, SANDBOX_CONTAINER, launch->argv);
    CH_AUTO_STRVEC ch_strvec argv = {0};
    ch_strvec_pushf(&argv, "%s/kubernetes-exec", host->paths->libexec);
    ch_strvec_push(&argv, in_place(host, place, ENDED_BADLY));
    ch_strvec_extend(&argv, process.argv);
    process.argv = ch_strvec_list(&argv);
    process.in = CH_FD(launch->in);
    process.out = CH_FD(launch->out);
    process.err = CH_FD(launch->err);
    return ch_spawn(&process, pid, err);
}

static int stream(const ch_host *host, const ch_plan *plan, const char *const *argv, int fd,
                  pid_t *pid, ch_error *err)
{
    struct cluster cluster;
    if (cluster_of(host, host->place(plan), &cluster, err) < 0)
        return -1;
    ch_process process = kubectl_exec(host, &cluster, host->place(plan), SANDBOX_CONTAINER, argv);
    process.in = process.out = CH_FD(fd);
    return ch_spawn(&process, pid, err);
}

static void explain(const ch_host *host, const ch_plan *plan, ch_error *err)
{
    (void)unlink(in_place(host, host->place(plan), ENDED_BADLY));
    (void)pod_explain_end(host, host->place(plan), err);
}

/* The pod stays until its changes have been fetched. */
static void finish(const ch_host *host, const ch_plan *plan, CH_UNUSED bool force)
{
    ch_error cause;
    if (ch_exists(in_place(host, host->place(plan), ENDED_BADLY)) &&
        pod_explain_end(host, host->place(plan), &cause))
        host->say(host, CH_LEVEL_FAULT, "%s", cause.message);
}

/* ---- Images, which the cluster's nodes pull -------------------------------------------------- */

static int describe_sandbox(const ch_host *host, CH_UNUSED const ch_plan *plan,
                            ch_sandbox_facts *facts, CH_UNUSED ch_error *err)
{
    facts->same_kernel = false;
    facts->architecture = ch_setting_text(host, "kubernetes.architecture");
    return 0;
}

/* Facts about an image are cached by its ID, which is made up here. A tag can move to another
 * image, so its ID changes every day. The ID of a reference with a digest never changes. */
static int inspect_image(const ch_host *host, const char *reference, ch_image_facts *facts,
                         CH_UNUSED ch_error *err)
{
    intmax_t day = strchr(reference, '@') ? 0 : time(NULL) / SECONDS_A_DAY;
    facts->architecture = ch_setting_text(host, "kubernetes.architecture");
    facts->id = host->keep(host, "kubernetes %s %s %jd", facts->architecture, reference, day);
    return 0;
}

static int pull_image(const ch_host *host, const char *reference, CH_UNUSED ch_error *err)
{
    ((struct kubernetes *)host->state)->to_pull = host->keep(host, "%s", reference);
    return 0;
}

static int build_image(CH_UNUSED const ch_host *host, CH_UNUSED const ch_build *build,
                       ch_error *err)
{
    return ch_fail(err, "Kubernetes cannot build an image; build it elsewhere, push it to a "
                        "registry, and name it with --image");
}

static void release(const ch_host *host)
{
    struct kubernetes *state = host->state;
    while (state->list_count)
        ch_strvec_free(&state->lists[--state->list_count]);
    free(CH_TAKE(state->lists));
}

/* ---- Tables ---------------------------------------------------------------------------------- */

static int check_label(CH_UNUSED const ch_host *host, const char *value, ch_error *err)
{
    if (*value == '=' || !strchr(value, '='))
        return ch_fail(err, "\"%.200s\" is not a node's label; write it as KEY=VALUE", value);
    return 0;
}

#define GLOBAL_SETTING(...) CH_SETTING(.flags = CH_SETTING_NOT_LOCAL, __VA_ARGS__)

static const ch_setting settings[] = {
    CH_SETTING(.name = "kubernetes.context", .grant = "send your files to the Kubernetes context",
               .help = "kubectl's context; by default the current one"),
    CH_SETTING(.name = "kubernetes.namespace", .grant = "run in the Kubernetes namespace",
               .help = "the namespace of the pods; by default the context's"),
    CH_SETTING(.name = "kubernetes.cpu_request", .type = CH_DECIMAL, .fallback = "0.25",
               .grant = "reserve this many of the cluster's CPUs:",
               .help = "the CPUs that a pod reserves; limits.cpus sets its limit"),
    CH_SETTING(.name = "kubernetes.memory_request", .type = CH_SIZE, .fallback = "512m",
               .grant = "reserve this much of the cluster's memory:",
               .help = "the memory that a pod reserves; limits.memory sets its limit"),
    CH_SETTING(.name = "kubernetes.node_selector", .flags = CH_SETTING_LIST, .check = check_label,
               .grant = "run on the nodes with the label",
               .help = "a label that the node must have, as KEY=VALUE"),
    CH_SETTING(.name = "kubernetes.pull_secret", .flags = CH_SETTING_LIST | CH_SETTING_NOT_LOCAL,
               .help = "a Secret with which the node pulls the image"),
    GLOBAL_SETTING(.name = "kubernetes.runtime_class", .help = "the RuntimeClass of the pods"),
    GLOBAL_SETTING(.name = "kubernetes.architecture", .type = CH_CHOICE, .fallback = "amd64",
                   .choices = CH_LIST("amd64", "arm64"),
                   .help = "the architecture of the nodes to run on"),
    GLOBAL_SETTING(.name = "kubernetes.start_timeout", .type = CH_DURATION, .fallback = "10m",
                   .help = "how long a pod may be pending"),
    GLOBAL_SETTING(.name = "kubernetes.storage", .type = CH_SIZE, .fallback = "10g",
                   .help = "the size of a named sandbox's volume"),
    GLOBAL_SETTING(.name = "kubernetes.storage_class",
                   .help = "the StorageClass of a named sandbox's volume"),
    GLOBAL_SETTING(.name = "kubernetes.store_claim",
                   .help = "a volume claim of your own, which keeps agents' programs between runs"),
    {0},
};

static const ch_ops ops = {.size = sizeof ops,
                           .adjust = adjust,
                           .prefetch = prefetch,
                           .recover = recover,
                           .release = release,
                           .doctor = kubernetes_doctor,
                           .remove_sandbox = remove_sandbox};

static const ch_runtime_ops runtime = {
    .size = sizeof runtime,
    .can = CH_CAN_RUN_IMAGE | CH_NEEDS_IMAGE | CH_ONLY_IF_NAMED | CH_CAN_READ_ONLY |
           CH_CAN_NO_NETWORK | CH_CAN_OPEN_NETWORK | CH_CAN_LIMIT_MEMORY | CH_CAN_LIMIT_CPU,
    .probe = probe,
    .launch = launch,
    .explain = explain,
    .finish = finish,
    .stream = stream,
    .describe_sandbox = describe_sandbox,
    .inspect_image = inspect_image,
    .pull_image = pull_image,
    .build_image = build_image,
    .needs_copies = needs_copies,
    .open_volume = open_volume,
    .serve_volume = serve_volume,
    .find_volume = find_volume,
    .close_volume = close_volume,
};

CH_PLUGIN(.kind = CH_KIND_RUNTIME, .order = 90, .name = "kubernetes",
          .help = "a pod in your cluster, through kubectl", .state_size = sizeof(struct kubernetes),
          .settings = settings, .ops = &ops, .runtime = &runtime)
