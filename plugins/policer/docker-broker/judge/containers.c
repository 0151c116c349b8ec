/* Creating and changing containers, and running commands in them. */
#include "endpoints.h"
#include "images.h"
#include "outbound.h"
#include "util/text.h"

#include <strings.h>

/* Docker's default capabilities except MKNOD and NET_RAW, and also IPC_LOCK, which databases ask
 * for to lock memory. */
static const char *const harmless_capabilities[] = {
    "AUDIT_WRITE",      "CHOWN",   "DAC_OVERRIDE", "FOWNER",  "FSETID", "IPC_LOCK",   "KILL",
    "NET_BIND_SERVICE", "SETFCAP", "SETGID",       "SETPCAP", "SETUID", "SYS_CHROOT", NULL};

static const char *const harmless_sysctls[] = {"kernel.msg",
                                               "kernel.sem",
                                               "kernel.shm",
                                               "fs.mqueue.",
                                               "net.ipv4.tcp_",
                                               "net.core.somaxconn",
                                               "net.ipv4.ip_local_port_range",
                                               "net.ipv4.ip_unprivileged_port_start",
                                               NULL};

static bool names_capability(const cJSON *list, const char *name)
{
    JSON_EACH (item, list)
        if (strcasestr(item->valuestring, name))
            return true;
    return false;
}

static int judge_capabilities(struct review *review, cJSON *host)
{
    bool sealed = is_sealed(review->session);
    JSON_EACH (item, MEMBER(host, "CapAdd")) {
        const char *name = item->valuestring;
        if (strncasecmp(name, "CAP_", strlen("CAP_")) == 0)
            name += strlen("CAP_");
        if (!ch_list_has_any_case(harmless_capabilities, name) &&
            (sealed || !ch_equal_any_case(name, "NET_RAW")) &&
            need_waiver(review, GUARD_CAPABILITIES, "the capability %s", name) < 0)
            return -1;
    }
    /* Drop MKNOD, since a device file made in a bind would outlast the container. With a limited
     * network, drop NET_RAW too, since raw frames could reach the host. */
    CH_EACH_STRING (name, CH_LIST("MKNOD", sealed ? "NET_RAW" : NULL))
        if (!names_capability(MEMBER(host, "CapAdd"), name))
            cJSON_AddItemToArray(json_array_at(host, "CapDrop"), cJSON_CreateString(name));
    return 0;
}

static int judge_security_options(struct review *review, const cJSON *host)
{
    JSON_EACH (item, MEMBER(host, "SecurityOpt"))
        if (!has_word("no-new-privileges no-new-privileges:true no-new-privileges=true",
                      item->valuestring) &&
            need_waiver(review, GUARD_PRIVILEGED, "HostConfig.SecurityOpt %.60s",
                        item->valuestring) < 0)
            return -1;
    JSON_EACH (item, MEMBER(host, "Sysctls")) {
        bool harmless = !is_sealed(review->session) && ch_skip_prefix(item->string, "net.");
        CH_EACH_STRING (prefix, harmless_sysctls)
            harmless |= ch_skip_prefix(item->string, prefix) && !strchr(item->string, '/');
        if (!harmless && need_waiver(review, GUARD_PRIVILEGED, "the sysctl %s", item->string) < 0)
            return -1;
    }
    return 0;
}

int judge_shared_namespace(struct review *review, cJSON *host, const char *key)
{
    const char *name = ch_skip_prefix(TEXT(host, key), "container:");
    if (!name)
        return 0;
    const cJSON *other = need_own(review, &container_kind, name);
    if (!other)
        return -1;
    CH_AUTO char *mode = ch_format("container:%s", TEXT(other, "Id"));
    set_text(host, key, mode);
    return 1;
}

static int judge_namespaces(struct review *review, cJSON *host)
{
    CH_EACH_STRING (key, CH_LIST("IpcMode", "PidMode")) {
        int shared = judge_shared_namespace(review, host, key);
        const char *mode = TEXT(host, key);
        if (shared < 0 ||
            (!shared && *mode && !has_word("private shareable none", mode) &&
             need_waiver(review, GUARD_NAMESPACES, "HostConfig.%s %s", key, mode) < 0))
            return -1;
    }
    return 0;
}

/* Podman fills in a variable that has no value from its own environment. */
static void drop_bare_variables(struct review *review)
{
    cJSON *list = review->session->podman ? MEMBER(review->body, "Env") : NULL;
    for (cJSON *item = json_first(list), *next; item; item = next) {
        next = item->next;
        if (!strchr(item->valuestring, '='))
            cJSON_Delete(cJSON_DetachItemViaPointer(list, item));
    }
}

int judge_container_name(struct review *review)
{
    const char *name = target_get(&review->target, "name");
    if (ch_skip_prefix(name + strspn(name, "/"), "copilot_here-"))
        return refuse(review, "names that start with copilot_here- are kept for sandboxes");
    return 0;
}

int judge_container_create(struct review *review)
{
    cJSON *host = json_object_at(review->body, "HostConfig");
    set_run_label(review->session, json_object_at(review->body, "Labels"), LABEL_OWNER);
    drop_bare_variables(review);
    if (judge_container_name(review) < 0 || judge_capabilities(review, host) < 0 ||
        judge_security_options(review, host) < 0 || judge_namespaces(review, host) < 0)
        return -1;
    const cJSON *image = need_usable_image(review, TEXT(review->body, "Image"));
    if (!image)
        return -1;
    set_text(review->body, "Image", stable_name(image, TEXT(review->body, "Image")));
    if (judge_networking(review, host) < 0 || judge_ports(review, host, image) < 0 ||
        judge_mounts(review, host, image) < 0)
        return -1;
    return outbound_container(review, host, image);
}

int judge_container_update(struct review *review)
{
    if (*label_of(review->details, LABEL_BINDS))
        cJSON_DeleteItemFromObject(review->body, "RestartPolicy");
    return 0;
}

int judge_container_remove(struct review *review)
{
    /* Podman cannot label an anonymous volume, so nothing could find it afterwards. */
    if (review->session->podman)
        target_set(&review->target, "v", "1");
    return 0;
}

int judge_archive(struct review *review)
{
    if (has_word(BINDS_MASKED " " BINDS_ONCE, label_of(review->details, LABEL_BINDS)))
        return malformed(review, "copying to or from this container could get round the protected "
                                 "paths in its binds; use the bind itself, or docker exec");
    return 0;
}

int judge_exec_create(struct review *review)
{
    drop_bare_variables(review);
    return 0;
}

int judge_exec(struct review *review)
{
    const struct fact *fact = ask_engine(review, "GET", NULL, "/exec/%s/json", review->subject);
    if (!fact)
        return -1;
    if (fact->status != 200)
        return pass_engine_error(review, fact);
    free(review->subject);
    review->subject = ch_copy(TEXT(fact->json, "ID"));
    return need_own(review, &container_kind, TEXT(fact->json, "ContainerID")) ? 0 : -1;
}
