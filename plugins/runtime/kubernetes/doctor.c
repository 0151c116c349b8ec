/* --doctor: whether the user has each right of contrib/kubernetes/role.yaml. */
#include "kubernetes.h"

#include "util/entries.h"
#include "util/text.h"

#define POLICIES "networkpolicies.networking.k8s.io"

static const struct right {
    const char *verb, *resource, *subresource;
    const char *needed_for; /* NULL for every run */
} rights[] = {
    {"create", "pods"},
    {"get", "pods"},
    {"list", "pods"},
    {"watch", "pods"},
    {"delete", "pods"},
    {"create", "pods", "exec"},
    {"create", POLICIES, NULL, "--airlock and --offline"},
    {"list", POLICIES, NULL, "--airlock and --offline"},
    {"create", "persistentvolumeclaims", NULL, "named sandboxes"},
    {"get", "persistentvolumeclaims", NULL, "named sandboxes"},
    {"delete", "persistentvolumeclaims", NULL, "named sandboxes"},
};

/* Gives 1 if the user has the right, 0 if not, or -1 if the cluster did not say. */
static int has_right(const ch_host *host, const struct cluster *cluster, const struct right *right,
                     ch_error *err)
{
    CH_AUTO_STRBUF ch_strbuf answer = {0};
    ch_process process =
        kubectl_process(host, cluster,
                        CH_LIST("auth", "can-i", right->verb, right->resource,
                                right->subresource ? "--subresource" : NULL, right->subresource));
    if (ch_run(&process, CALL_SECONDS, &answer, err) == 0)
        return 1;
    return ch_skip_prefix(ch_strbuf_text(&answer), "no") ? 0 : -1;
}

/* Contacts the cluster only if the user has chosen this runtime. */
void kubernetes_doctor(const ch_host *host)
{
    struct cluster cluster;
    ch_error err;
    if (!ch_equal(ch_setting_text(host, "runtime.name"), "kubernetes"))
        return;
    if (cluster_choose(host, &cluster, &err) < 0) {
        host->finding(host, CH_LEVEL_FAULT, err.message, NULL);
        return;
    }
    const char *fix =
        host->keep(host, "ask the cluster's administrator for the Role in %s/kubernetes/role.yaml",
                   host->paths->data);
    bool has_all = true;
    for (const struct right *right = rights; right < rights + CH_COUNT(rights); right++) {
        int has = has_right(host, &cluster, right, &err);
        if (has < 0) {
            host->finding(host, CH_LEVEL_FAULT,
                          host->keep(host, "Kubernetes does not answer: %s", err.message),
                          "see that `kubectl get pods` works");
            return;
        }
        has_all = has_all && has;
        if (!has)
            host->finding(host, right->needed_for ? CH_LEVEL_WARNING : CH_LEVEL_FAULT,
                          host->keep(host,
                                     "Kubernetes: you may not %s %s%s%s, which is needed for %s",
                                     right->verb, right->resource, right->subresource ? "/" : "",
                                     right->subresource ? right->subresource : "",
                                     right->needed_for ? right->needed_for : "every run"),
                          fix);
    }
    if (has_all)
        host->finding(host, CH_LEVEL_INFO,
                      host->keep(host, "Kubernetes: you have every right needed in the context %s",
                                 cluster.context),
                      NULL);
}
