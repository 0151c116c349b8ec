/* Reads a pod's status, and turns it into messages that give the cause and the next step. */
#include "kubernetes.h"

#include "util/text.h"

#include <poll.h>

#define OUT_OF_MEMORY "the sandbox ran out of memory; give it more with the setting limits.memory"
#define NEEDS_SHELL                                                                                \
    "The image must have sh, chmod, head, mkdir, mv, rm and sleep, in /bin or /usr/bin"
#define CHECK_IMAGE                                                                                \
    "Check the image's name, and that the cluster can reach its registry; for a private one, set " \
    "kubernetes.pull_secret"

enum {
    STATUS_DELAY_MS = 1500 /* the kubelet looks at its containers once a second */
};

/* The reasons for which a container waits, and will not start by itself. */
static const struct {
    const char *reason, *what, *fix;
} obstacles[] = {
    {"ErrImagePull", "cannot pull the image", CHECK_IMAGE},
    {"ImagePullBackOff", "cannot pull the image", CHECK_IMAGE},
    {"InvalidImageName", "cannot pull the image", CHECK_IMAGE},
    {"CreateContainerConfigError", "cannot set the sandbox up", "Check the kubernetes settings"},
    {"CreateContainerError", "cannot create the sandbox", "Check the kubernetes settings"},
    {"RunContainerError", "cannot start the sandbox", NEEDS_SHELL},
    {"PostStartHookError", "cannot make the sandbox's folders", NEEDS_SHELL},
};

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define EACH(item, object, path)                                                                   \
    for (const cJSON *item = cJSON_GetArrayItem(engine_member(object, path), 0); item;             \
         item = item->next)
/* NOLINTEND(bugprone-macro-parentheses) */

int pod_get(const ch_host *host, const struct cluster *cluster, const ch_place *place, cJSON **pod,
            ch_error *err)
{
    return kubectl_call(
        host, cluster,
        CH_LIST("get", "pod", pod_name(host, place), "--ignore-not-found", "--output=json"), pod,
        err);
}

bool pod_holds_files(const cJSON *pod)
{
    EACH (status, pod, "status.containerStatuses")
        if (ch_equal(engine_text(status, "name"), FILES_CONTAINER))
            return engine_member(status, "state.running") != NULL;
    return false;
}

static const cJSON *condition_of(const cJSON *pod, const char *type, const char *status)
{
    EACH (condition, pod, "status.conditions")
        if (ch_equal(engine_text(condition, "type"), type) &&
            ch_equal(engine_text(condition, "status"), status))
            return condition;
    return NULL;
}

/* Gives -1, with the cause, if the cluster has ended the pod or one of its containers. */
static int check_not_ended(const cJSON *pod, ch_error *err)
{
    const cJSON *disruption = condition_of(pod, "DisruptionTarget", "True");
    if (*engine_text(pod, "status.reason"))
        return ch_fail(err, "the cluster ended the sandbox's pod (%s): %s",
                       engine_text(pod, "status.reason"), engine_text(pod, "status.message"));
    if (disruption)
        return ch_fail(err, "the cluster evicted the sandbox's pod (%s): %s",
                       engine_text(disruption, "reason"), engine_text(disruption, "message"));
    if (!pod || engine_member(pod, "metadata.deletionTimestamp"))
        return ch_fail(err, "the sandbox's pod was deleted or evicted while it ran");
    EACH (status, pod, "status.containerStatuses")
        if (ch_equal(engine_text(status, "state.terminated.reason"), "OOMKilled"))
            return ch_fail(err, OUT_OF_MEMORY);
    return 0;
}

static int check_can_start(const cJSON *pod, ch_error *err)
{
    if (check_not_ended(pod, err) < 0)
        return -1;
    EACH (status, pod, "status.containerStatuses") {
        const char *message = engine_text(status, "state.waiting.message");
        /* A node that starts many pods at once limits its own pulls, and tries again. */
        for (size_t i = 0; i < CH_COUNT(obstacles) && !strstr(message, "QPS exceeded"); i++)
            if (ch_equal(engine_text(status, "state.waiting.reason"), obstacles[i].reason))
                return ch_fail(err, "Kubernetes %s: %s\n%s", obstacles[i].what, message,
                               obstacles[i].fix);
        if (engine_member(status, "state.terminated"))
            return ch_fail(err, "the pod's container %s ended at its start (%s) %s\n" NEEDS_SHELL,
                           engine_text(status, "name"),
                           engine_text(status, "state.terminated.reason"),
                           engine_text(status, "state.terminated.message"));
    }
    return 0;
}

static const char *cause_of_waiting(const cJSON *pod)
{
    const cJSON *unscheduled = condition_of(pod, "PodScheduled", "False");
    return unscheduled ? engine_text(unscheduled, "message")
                       : "its node is still pulling the image or attaching the volume";
}

int pod_await(const ch_host *host, const struct cluster *cluster, const ch_place *place,
              ch_error *err)
{
    const ch_value *limit = host->value(host, "kubernetes.start_timeout");
    const char *name = pod_name(host, place);
    const char *last_cause = NULL;
    int64_t start = ch_now_ms();
    ch_process wait = kubectl_process(
        host, cluster, CH_LIST("wait", "--for=condition=Ready", "--timeout=8s", "pod", name));
    for (int code; (code = ch_run(&wait, CALL_SECONDS, NULL, err)) != 0;) {
        ENGINE_JSON cJSON *pod = NULL;
        /* "orbidden" matches both "Forbidden" and "forbidden". */
        if (code < 0 || strstr(err->message, "orbidden") ||
            pod_get(host, cluster, place, &pod, err) < 0 || check_can_start(pod, err) < 0)
            return -1;
        const char *cause = cause_of_waiting(pod);
        if ((uint64_t)(ch_now_ms() - start) / 1000 >= limit->number)
            return ch_fail(err,
                           "the pod was still pending after %s: %s\nAsk for less with "
                           "kubernetes.cpu_request and kubernetes.memory_request, check "
                           "kubernetes.node_selector, or raise kubernetes.start_timeout",
                           limit->text, cause);
        if (!ch_equal(cause, last_cause))
            host->say(host, CH_LEVEL_INFO, "the pod %s is pending: %s", name, cause);
        last_cause = host->keep(host, "%s", cause);
    }
    return 0;
}

/* If the kernel kills one process and not the whole container, the pod's status does not show it.
 * So this reads the oom_kill count of cgroup v2 or v1. If it cannot, the container has probably
 * ended, and this waits for the kubelet to report why. */
static bool process_ran_out_of_memory(const ch_host *host, const struct cluster *cluster,
                                      const ch_place *place)
{
    ch_error ignored;
    CH_AUTO_STRBUF ch_strbuf counts = {0};
    ch_process process = kubectl_exec(
        host, cluster, place, SANDBOX_CONTAINER,
        CH_LIST("sh", "-c",
                "cd /sys/fs/cgroup; head -n 9 memory.events memory/memory.oom_control"));
    (void)ch_run(&process, CALL_SECONDS, &counts, &ignored);
    const char *kills = strstr(ch_strbuf_text(&counts), "\noom_kill ");
    if (!kills)
        (void)poll(NULL, 0, STATUS_DELAY_MS);
    return kills && !ch_skip_prefix(kills, "\noom_kill 0");
}

bool pod_explain_end(const ch_host *host, const ch_place *place, ch_error *err)
{
    struct cluster cluster;
    ch_error unreachable;
    ENGINE_JSON cJSON *pod = NULL;
    if (cluster_of(host, place, &cluster, &unreachable) < 0)
        return false;
    if (process_ran_out_of_memory(host, &cluster, place))
        return ch_fail(err, OUT_OF_MEMORY) < 0;
    return pod_get(host, &cluster, place, &pod, &unreachable) == 0 && check_not_ended(pod, err) < 0;
}
