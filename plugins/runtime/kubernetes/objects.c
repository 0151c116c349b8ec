/* Builds the JSON of a sandbox's Pod, PersistentVolumeClaim and NetworkPolicy. None of them
 * contains the plan's environment variables or command. */
#include "kubernetes.h"

#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#include <inttypes.h>

#define VOLUME "/copilot_here-volume"

enum {
    ID_FOR_ROOT = 1000, /* replaces root, which the Pod Security level "restricted" forbids */
    ACCOUNTS_LIMIT = 1 << 20,
};

/*
 * The kubelet starts the second container only when the first one's postStart hook has ended. The
 * hook makes what that container will mount, so that each is of the right type and is the user's.
 * Its arguments are a stale file to remove, folders, "--" and files.
 */
static const char make_mount_points[] =
    "set -e; rm -f \"$0\"; while [ \"$1\" != -- ]; do [ -d \"$1\" ] || mkdir -p \"$1\"; shift; "
    "done; shift; for file; do [ -e \"$file\" ] || : >\"$file\"; done";

/* The command of FILES_CONTAINER. It waits up to ten minutes (300 times 2 seconds) for copy-peer to
 * arrive, and then runs it to decide when the pod may end. $0 is ch_volume.keep_seconds, and $1 is
 * the folder for the file "ended". */
static const char keep_files[] =
    "trap 'exit 0' TERM; n=0; until [ -x " PEER " ]; do n=$((n + 1)); if [ $n -gt 300 ]; then "
    ": >\"$1/ended\"; exit; fi; sleep 2 & wait; done; exec " PEER " keep \"$0\" \"$1\"";

/* The command of SANDBOX_CONTAINER, which sleeps until the file "ended" appears. It starts before
 * the network is cut off, so it sets its own PATH. The image's PATH may include a named sandbox's
 * home, where an earlier run could have left programs. */
static const char idle[] =
    "PATH=/usr/bin:/bin; trap 'exit 0' TERM; until [ -e " CH_SANDBOX_SHARE "/ended ]; do "
    "sleep 5 & wait $! || exit; done";

static cJSON *add_item(cJSON *array)
{
    cJSON *item = cJSON_CreateObject();
    cJSON_AddItemToArray(array, item);
    return item;
}

static void add_list(cJSON *object, const char *name, const char *const *list)
{
    cJSON_AddItemToObject(object, name, cJSON_CreateStringArray(list, (int)ch_list_count(list)));
}

static void add_if_set(cJSON *object, const char *name, const char *text)
{
    if (text && *text)
        cJSON_AddStringToObject(object, name, text);
}

static cJSON *new_object(const char *version, const char *kind, const char *name)
{
    cJSON *object = cJSON_CreateObject();
    cJSON_AddStringToObject(object, "apiVersion", version);
    cJSON_AddStringToObject(object, "kind", kind);
    cJSON *metadata = cJSON_AddObjectToObject(object, "metadata");
    cJSON_AddStringToObject(metadata, "name", name);
    cJSON_AddStringToObject(cJSON_AddObjectToObject(metadata, "labels"),
                            "app.kubernetes.io/managed-by", "copilot_here");
    return object;
}

static cJSON *metadata_of(cJSON *object)
{
    return cJSON_GetObjectItem(object, "metadata");
}

/* ---- Containers ------------------------------------------------------------------------------ */

static cJSON *add_container(const ch_host *host, cJSON *containers, const char *name,
                            const char *image)
{
    const struct kubernetes *state = host->state;
    /* Only the pod's first container needs to pull the image again. */
    bool pulls = ch_equal(state->to_pull, image) && !containers->child;
    cJSON *container = add_item(containers);
    cJSON_AddStringToObject(container, "name", name);
    cJSON_AddStringToObject(container, "image", image);
    cJSON_AddStringToObject(container, "imagePullPolicy", pulls ? "Always" : "IfNotPresent");
    cJSON_AddItemToObject(
        container, "securityContext",
        cJSON_Parse("{\"allowPrivilegeEscalation\":false,\"capabilities\":{\"drop\":[\"ALL\"]}}"));
    return container;
}

static void add_mount(cJSON *mounts, const char *volume, const char *part, const char *target,
                      bool writable)
{
    cJSON *mount = add_item(mounts);
    cJSON_AddStringToObject(mount, "name", volume);
    add_if_set(mount, "subPath", part);
    cJSON_AddStringToObject(mount, "mountPath", target);
    cJSON_AddBoolToObject(mount, "readOnly", !writable);
}

static void note_mount_point(const char *path, bool folder, ch_strvec *folders, ch_strvec *files)
{
    if (ch_list_has(ch_strvec_list(files), path))
        return;
    ch_strvec_adopt(folders,
                    ch_copy_n(path, folder ? strlen(path) : (size_t)(strrchr(path, '/') - path)));
    if (!folder)
        ch_strvec_push(files, path);
}

static void add_hook(const ch_host *host, const ch_plan *plan, const char *share, cJSON *container)
{
    CH_AUTO_STRVEC ch_strvec command = {0};
    CH_AUTO_STRVEC ch_strvec files = {0};
    ch_strvec_push(&command, "sh", "-c", make_mount_points);
    ch_strvec_pushf(&command, "%s/ended", share);
    CH_EACH (ch_mount, mount, host, plan) {
        bool folder = ch_is_folder(mount->source);
        CH_AUTO char *parent = ch_path_parent(mount->target);
        const ch_mount *holder = ch_mount_holding(host, plan, parent);
        CH_AUTO char *point =
            holder ? ch_path_join(holder->in_volume, ch_path_below(mount->target, holder->target))
                   : NULL;
        note_mount_point(mount->in_volume, folder, &command, &files);
        if (point)
            note_mount_point(point, folder, &command, &files);
    }
    ch_strvec_push(&command, "--");
    ch_strvec_extend(&command, ch_strvec_list(&files));
    cJSON *hook =
        cJSON_AddObjectToObject(cJSON_AddObjectToObject(container, "lifecycle"), "postStart");
    add_list(cJSON_AddObjectToObject(hook, "exec"), "command", ch_strvec_list(&command));
}

static const char *store_claim(const ch_host *host)
{
    return ch_setting_text(host, "kubernetes.store_claim");
}

static void describe_files(const ch_host *host, const ch_plan *plan, uint32_t keep_seconds,
                           cJSON *container)
{
    const char *share = ch_mount_holding(host, plan, CH_SANDBOX_SHARE)->in_volume;
    add_list(container, "command",
             CH_LIST("sh", "-c", keep_files, host->keep(host, "%u", keep_seconds), share));
    cJSON_AddStringToObject(container, "workingDir", VOLUME);
    cJSON_AddItemToObject(container, "resources",
                          cJSON_Parse("{\"requests\":{\"cpu\":\"10m\",\"memory\":\"32Mi\"},"
                                      "\"limits\":{\"cpu\":\"2\",\"memory\":\"1Gi\"}}"));
    cJSON *mounts = cJSON_AddArrayToObject(container, "volumeMounts");
    add_mount(mounts, "tools", NULL, PEER_FOLDER, true);
    add_mount(mounts, "files", NULL, VOLUME, true);
    if (store_claim(host))
        add_mount(mounts, "store", NULL, VOLUME "/" CH_VOLUME_STORE, true);
    add_hook(host, plan, share, container);
}

static void add_resources(const ch_host *host, const ch_plan *plan, cJSON *container)
{
    static const struct {
        ch_resource resource;
        const char *name, *unit, *request;
    } kinds[] = {{CH_RESOURCE_MEMORY, "memory", "", "kubernetes.memory_request"},
                 {CH_RESOURCE_CPU, "cpu", "m", "kubernetes.cpu_request"}};
    cJSON *resources = cJSON_AddObjectToObject(container, "resources");
    cJSON *requests = cJSON_AddObjectToObject(resources, "requests");
    cJSON *limits = cJSON_AddObjectToObject(resources, "limits");
    for (size_t i = 0; i < CH_COUNT(kinds); i++) {
        uint64_t request = host->value(host, kinds[i].request)->number;
        CH_EACH (ch_limit, limit, host, plan) {
            if (limit->resource != kinds[i].resource)
                continue;
            request = request < limit->amount ? request : limit->amount;
            cJSON_AddStringToObject(
                limits, kinds[i].name,
                host->keep(host, "%" PRIu64 "%s", limit->amount, kinds[i].unit));
        }
        cJSON_AddStringToObject(requests, kinds[i].name,
                                host->keep(host, "%" PRIu64 "%s", request, kinds[i].unit));
    }
}

static int describe_sandbox(const ch_host *host, const ch_plan *plan, cJSON *container,
                            ch_error *err)
{
    add_list(container, "command", CH_LIST("/bin/sh", "-c", idle));
    cJSON_AddStringToObject(container, "workingDir", "/");
    add_resources(host, plan, container);
    cJSON *mounts = cJSON_AddArrayToObject(container, "volumeMounts");
    add_mount(mounts, "run", NULL, "/run", true);
    CH_EACH (ch_mount, mount, host, plan) {
        if (!ch_is_utf8(mount->target))
            return ch_fail(err, "Kubernetes cannot mount at %s, which is not UTF-8; rename it",
                           mount->target);
        const char *stored =
            store_claim(host) ? ch_skip_prefix(mount->in_volume, CH_VOLUME_STORE "/") : NULL;
        add_mount(mounts, stored ? "store" : "files", stored ? stored : mount->in_volume,
                  mount->target, mount->access == CH_ACCESS_READ_WRITE);
    }
    return 0;
}

/* ---- The pod --------------------------------------------------------------------------------- */

static void add_volume(cJSON *volumes, const char *name, const char *claim)
{
    cJSON *volume = add_item(volumes);
    cJSON_AddStringToObject(volume, "name", name);
    if (claim && *claim)
        cJSON_AddStringToObject(cJSON_AddObjectToObject(volume, "persistentVolumeClaim"),
                                "claimName", claim);
    else
        cJSON_AddObjectToObject(volume, "emptyDir");
}

static void add_security(cJSON *spec)
{
    cJSON *context = cJSON_AddObjectToObject(spec, "securityContext");
    gid_t group = getuid() ? getgid() : ID_FOR_ROOT;
    cJSON_AddTrueToObject(context, "runAsNonRoot");
    cJSON_AddNumberToObject(context, "runAsUser", getuid() ? getuid() : ID_FOR_ROOT);
    cJSON_AddNumberToObject(context, "runAsGroup", group);
    cJSON_AddNumberToObject(context, "fsGroup", group);
    /* Otherwise each start would change the mode of every file on the volume. */
    cJSON_AddStringToObject(context, "fsGroupChangePolicy", "OnRootMismatch");
    cJSON_AddStringToObject(cJSON_AddObjectToObject(context, "seccompProfile"), "type",
                            "RuntimeDefault");
    /* As Docker does, so that a gate can have port 53 or 443. The Pod Security level "restricted"
     * allows it. */
    cJSON *low_ports = add_item(cJSON_AddArrayToObject(context, "sysctls"));
    cJSON_AddStringToObject(low_ports, "name", "net.ipv4.ip_unprivileged_port_start");
    cJSON_AddStringToObject(low_ports, "value", "0");
    cJSON_AddFalseToObject(spec, "automountServiceAccountToken");
    cJSON_AddFalseToObject(spec, "enableServiceLinks");
}

/* Where the user is root, the sandbox's user is not, and needs an account of its own. */
static int add_account(const ch_host *host, const ch_plan *plan, ch_error *err)
{
    const ch_mount *accounts = ch_mount_holding(host, plan, "/etc/passwd");
    CH_AUTO_STRBUF ch_strbuf text = {0};
    if (getuid() || !accounts || !ch_path_below(accounts->source, host->place(plan)->folder))
        return 0;
    ch_strbuf_printf(&text, "appuser:x:%d:%d::" CH_SANDBOX_HOME ":/bin/sh\n", ID_FOR_ROOT,
                     ID_FOR_ROOT);
    if (ch_read_file(accounts->source, ACCOUNTS_LIMIT, &text, err) < 0)
        return -1;
    return ch_write_file(accounts->source, text.data, 0644, false, err);
}

static void add_placement(const ch_host *host, cJSON *spec)
{
    cJSON *selector = cJSON_AddObjectToObject(spec, "nodeSelector");
    CH_EACH_VALUE (value, host, "kubernetes.node_selector") {
        CH_AUTO char *key = ch_copy_n(value->text, strcspn(value->text, "="));
        cJSON_DeleteItemFromObjectCaseSensitive(selector, key);
        cJSON_AddStringToObject(selector, key, value->text + strlen(key) + 1);
    }
    cJSON_DeleteItemFromObjectCaseSensitive(selector, "kubernetes.io/arch");
    cJSON_AddStringToObject(selector, "kubernetes.io/arch",
                            ch_setting_text(host, "kubernetes.architecture"));
    cJSON_AddStringToObject(cJSON_AddObjectToObject(spec, "os"), "name", "linux");
    add_if_set(spec, "runtimeClassName", ch_setting_text(host, "kubernetes.runtime_class"));
    cJSON *secrets = cJSON_AddArrayToObject(spec, "imagePullSecrets");
    CH_EACH_VALUE (value, host, "kubernetes.pull_secret")
        cJSON_AddStringToObject(add_item(secrets), "name", value->text);
}

int pod_object(const ch_host *host, const ch_plan *plan, const struct cluster *cluster,
               const ch_volume *volume, cJSON **pod, ch_error *err)
{
    const ch_place *place = host->place(plan);
    const char *image = CH_FIRST(ch_image, host, plan)->reference;
    *pod = new_object("v1", "Pod", pod_name(host, place));
    cJSON_AddStringToObject(cJSON_GetObjectItem(metadata_of(*pod), "labels"), RUN_LABEL, place->id);
    /* The pod holds changes that have not been copied back, so it must not be evicted. */
    cJSON_AddStringToObject(cJSON_AddObjectToObject(metadata_of(*pod), "annotations"),
                            "cluster-autoscaler.kubernetes.io/safe-to-evict", "false");
    cJSON *spec = cJSON_AddObjectToObject(*pod, "spec");
    cJSON_AddStringToObject(spec, "hostname", CH_SANDBOX_HOSTNAME);
    cJSON_AddStringToObject(spec, "restartPolicy", "Never");
    /* With 0, the pod's object and so its NetworkPolicy would be deleted while its processes still
     * run. */
    cJSON_AddNumberToObject(spec, "terminationGracePeriodSeconds", 1);
    add_security(spec);
    add_placement(host, spec);
    cJSON *volumes = cJSON_AddArrayToObject(spec, "volumes");
    add_volume(volumes, "tools", NULL);
    add_volume(volumes, "run", NULL);
    add_volume(volumes, "files", cluster->claim);
    if (store_claim(host))
        add_volume(volumes, "store", store_claim(host));
    cJSON *containers = cJSON_AddArrayToObject(spec, "containers");
    describe_files(host, plan, volume->keep_seconds,
                   add_container(host, containers, FILES_CONTAINER, image));
    if (add_account(host, plan, err) < 0)
        return -1;
    return describe_sandbox(host, plan, add_container(host, containers, SANDBOX_CONTAINER, image),
                            err);
}

/* ---- The others ------------------------------------------------------------------------------ */

cJSON *claim_object(const ch_host *host, const char *name)
{
    cJSON *claim = new_object("v1", "PersistentVolumeClaim", name);
    cJSON *spec = cJSON_AddObjectToObject(claim, "spec");
    add_list(spec, "accessModes", CH_LIST("ReadWriteOnce"));
    add_if_set(spec, "storageClassName", ch_setting_text(host, "kubernetes.storage_class"));
    cJSON_AddStringToObject(
        cJSON_AddObjectToObject(cJSON_AddObjectToObject(spec, "resources"), "requests"), "storage",
        host->keep(host, "%" PRIu64, host->value(host, "kubernetes.storage")->number));
    return claim;
}

cJSON *policy_object(const ch_host *host, const ch_place *place, const cJSON *pod)
{
    cJSON *policy = new_object("networking.k8s.io/v1", "NetworkPolicy", pod_name(host, place));
    cJSON *owner = add_item(cJSON_AddArrayToObject(metadata_of(policy), "ownerReferences"));
    cJSON_AddStringToObject(owner, "apiVersion", "v1");
    cJSON_AddStringToObject(owner, "kind", "Pod");
    cJSON_AddStringToObject(owner, "name", pod_name(host, place));
    cJSON_AddStringToObject(owner, "uid", engine_text(pod, "metadata.uid"));
    cJSON *spec = cJSON_AddObjectToObject(policy, "spec");
    cJSON_AddStringToObject(
        cJSON_AddObjectToObject(cJSON_AddObjectToObject(spec, "podSelector"), "matchLabels"),
        RUN_LABEL, place->id);
    add_list(spec, "policyTypes", CH_LIST("Ingress", "Egress"));
    return policy;
}
