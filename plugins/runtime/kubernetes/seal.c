/* Cuts a pod off from the network ("seals" it) with a NetworkPolicy, and checks that this worked,
 * since many clusters accept a policy without enforcing it. The pod must be able to connect to the
 * API server before the policy exists, and unable to afterwards. */
#include "kubernetes.h"

#include "util/socket.h"
#include "util/text.h"

#include <signal.h>
#include <sys/time.h>

#define FIX_HINT "\nRun without --airlock and --offline, or "

static bool matches_expression(const cJSON *labels, const cJSON *expression)
{
    const char *test = engine_text(expression, "operator");
    const char *value = cJSON_GetStringValue(
        cJSON_GetObjectItemCaseSensitive(labels, engine_text(expression, "key")));
    bool listed = value && engine_list_has(expression, "values", value);
    if (ch_equal(test, "In") || ch_equal(test, "NotIn"))
        return listed == ch_equal(test, "In");
    return ch_equal(test, "Exists") ? value != NULL : !ch_equal(test, "DoesNotExist") || !value;
}

static bool selects(const cJSON *policy, const cJSON *labels)
{
    const cJSON *item;
    cJSON_ArrayForEach (item, engine_member(policy, "spec.podSelector.matchLabels"))
        if (!cJSON_Compare(item, cJSON_GetObjectItemCaseSensitive(labels, item->string), true))
            return false;
    cJSON_ArrayForEach (item, engine_member(policy, "spec.podSelector.matchExpressions"))
        if (!matches_expression(labels, item))
            return false;
    return true;
}

/* A connection into the pod carries data out of it too. */
static bool allows_traffic(const cJSON *policy)
{
    return (engine_list_has(policy, "spec.policyTypes", "Egress") &&
            cJSON_GetArraySize(engine_member(policy, "spec.egress"))) ||
           (engine_list_has(policy, "spec.policyTypes", "Ingress") &&
            cJSON_GetArraySize(engine_member(policy, "spec.ingress")));
}

/* Policies add up, so ours cannot take away what another allows. */
static int check_other_policies(const ch_host *host, const struct cluster *cluster,
                                const cJSON *pod, ch_error *err)
{
    ENGINE_JSON cJSON *list = NULL;
    if (kubectl_call(host, cluster,
                     CH_LIST("get", "networkpolicies.networking.k8s.io", "--output=json"), &list,
                     err) < 0)
        return -1;
    const cJSON *policy;
    cJSON_ArrayForEach (policy, engine_member(list, "items"))
        if (allows_traffic(policy) && selects(policy, engine_member(pod, "metadata.labels")))
            return ch_fail(err,
                           "the NetworkPolicy %s allows traffic to or from it" FIX_HINT
                           "have that policy leave out pods with the label " RUN_LABEL,
                           engine_text(policy, "metadata.name"));
    return 0;
}

static bool read_word(int fd, char *word, size_t size)
{
    size_t length = 0;
    while (length < size - 1) {
        ssize_t got = read(fd, word + length, 1);
        if (got == 1 && word[length] != '\n')
            length++;
        else if (got >= 0 || errno != EINTR)
            break;
    }
    word[length] = '\0';
    return length > 0;
}

static int apply_and_verify_policy(const ch_host *host, const struct cluster *cluster,
                                   const ch_place *place, int watcher, ch_error *err)
{
    ENGINE_JSON cJSON *pod = NULL;
    char word[16];
    if (pod_get(host, cluster, place, &pod, err) < 0 ||
        check_other_policies(host, cluster, pod, err) < 0)
        return -1;
    if (!read_word(watcher, word, sizeof word))
        return ch_fail(err, "the check did not run in the pod; try again");
    if (!ch_equal(word, "open"))
        return ch_fail(err,
                       "it cannot reach the cluster's API server even without our "
                       "NetworkPolicy, so nothing shows that the policy works" FIX_HINT
                       "use a namespace whose policies leave out pods with the label " RUN_LABEL);
    ENGINE_JSON cJSON *policy = policy_object(host, place, pod);
    if (kubectl_create(host, cluster, place, policy, NULL, err) < 0)
        return -1;
    if (write(watcher, "\n", 1) != 1 || !read_word(watcher, word, sizeof word))
        return ch_fail(err, "the check in the pod was interrupted; try again");
    if (!ch_equal(word, "sealed"))
        return ch_fail(err, "this cluster accepts a NetworkPolicy and does not enforce it" FIX_HINT
                            "use a cluster whose network plugin enforces policies");
    return 0;
}

int pod_seal(const ch_host *host, const struct cluster *cluster, const ch_place *place,
             ch_error *err)
{
    int ends[2];
    if (ch_socket_pair(SOCK_STREAM, ends, err) < 0)
        return -1;
    CH_AUTO_FD int ours = ends[0];
    const struct timeval timeout = {.tv_sec = CALL_SECONDS};
    (void)setsockopt(ours, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    ch_process process = kubectl_exec(
        host, cluster, place, FILES_CONTAINER,
        CH_LIST("sh", "-c",
                "exec " PEER
                " watch-seal \"$KUBERNETES_SERVICE_HOST\" \"$KUBERNETES_SERVICE_PORT\""));
    process.in = process.out = CH_FD(ends[1]);
    pid_t pid;
    int result = ch_spawn(&process, &pid, err);
    ch_close(&ends[1]);
    if (result < 0)
        return -1;
    result = apply_and_verify_policy(host, cluster, place, ours, err);
    kill(pid, SIGKILL);
    ch_wait(pid);
    return result < 0 ? ch_fail_within(err, "the pod cannot be cut off from the network") : 0;
}
