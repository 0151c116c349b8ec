/* Creating and changing containers, and running commands in them. */
#include "endpoints.h"
#include "images.h"
#include "outbound.h"
#include "util/text.h"

#include <strings.h>

/* Docker's defaults but for MKNOD and NET_RAW, and what databases ask for to lock memory. */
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

static int judge_capabilities(struct trial *trial, cJSON *host)
{
    bool sealed = is_sealed(trial->court);
    JSON_EACH (item, MEMBER(host, "CapAdd")) {
        const char *name = item->valuestring;
        if (strncasecmp(name, "CAP_", strlen("CAP_")) == 0)
            name += strlen("CAP_");
        if (!ch_list_has_any_case(harmless_capabilities, name) &&
            (sealed || !ch_equal_any_case(name, "NET_RAW")) &&
            need_waiver(trial, GUARD_CAPABILITIES, "the capability %s", name) < 0)
            return -1;
    }
    /* A device file would outlast the container in a bind, and raw frames reach the host. */
    CH_EACH_STRING (name, CH_LIST("MKNOD", sealed ? "NET_RAW" : NULL))
        if (!names_capability(MEMBER(host, "CapAdd"), name))
            cJSON_AddItemToArray(json_array_at(host, "CapDrop"), cJSON_CreateString(name));
    return 0;
}

static int judge_security_options(struct trial *trial, const cJSON *host)
{
    JSON_EACH (item, MEMBER(host, "SecurityOpt"))
        if (!has_word("no-new-privileges no-new-privileges:true no-new-privileges=true",
                      item->valuestring) &&
            need_waiver(trial, GUARD_PRIVILEGED, "HostConfig.SecurityOpt %.60s",
                        item->valuestring) < 0)
            return -1;
    JSON_EACH (item, MEMBER(host, "Sysctls")) {
        bool harmless = !is_sealed(trial->court) && ch_skip_prefix(item->string, "net.");
        CH_EACH_STRING (prefix, harmless_sysctls)
            harmless |= ch_skip_prefix(item->string, prefix) && !strchr(item->string, '/');
        if (!harmless && need_waiver(trial, GUARD_PRIVILEGED, "the sysctl %s", item->string) < 0)
            return -1;
    }
    return 0;
}

int judge_shared_namespace(struct trial *trial, cJSON *host, const char *key)
{
    const char *name = ch_skip_prefix(TEXT(host, key), "container:");
    if (!name)
        return 0;
    const cJSON *other = need_own(trial, &container_kind, name);
    if (!other)
        return -1;
    CH_AUTO char *mode = ch_format("container:%s", TEXT(other, "Id"));
    set_text(host, key, mode);
    return 1;
}

static int judge_namespaces(struct trial *trial, cJSON *host)
{
    CH_EACH_STRING (key, CH_LIST("IpcMode", "PidMode")) {
        int shared = judge_shared_namespace(trial, host, key);
        const char *mode = TEXT(host, key);
        if (shared < 0 || (!shared && *mode && !has_word("private shareable none", mode) &&
                           need_waiver(trial, GUARD_NAMESPACES, "HostConfig.%s %s", key, mode) < 0))
            return -1;
    }
    return 0;
}

/* Podman fills in a variable that has no value from its own environment. */
static void drop_bare_variables(struct trial *trial)
{
    cJSON *list = trial->court->podman ? MEMBER(trial->body, "Env") : NULL;
    for (cJSON *item = json_first(list), *next; item; item = next) {
        next = item->next;
        if (!strchr(item->valuestring, '='))
            cJSON_Delete(cJSON_DetachItemViaPointer(list, item));
    }
}

int judge_container_name(struct trial *trial)
{
    const char *name = target_get(&trial->target, "name");
    if (ch_skip_prefix(name + strspn(name, "/"), "copilot_here-"))
        return refuse(trial, "names that start with copilot_here- are kept for sandboxes");
    return 0;
}

int judge_container_create(struct trial *trial)
{
    cJSON *host = json_object_at(trial->body, "HostConfig");
    mark(trial->court, json_object_at(trial->body, "Labels"), LABEL_OWNER);
    drop_bare_variables(trial);
    if (judge_container_name(trial) < 0 || judge_capabilities(trial, host) < 0 ||
        judge_security_options(trial, host) < 0 || judge_namespaces(trial, host) < 0)
        return -1;
    const cJSON *image = need_usable_image(trial, TEXT(trial->body, "Image"));
    if (!image)
        return -1;
    set_text(trial->body, "Image", lasting_name(image, TEXT(trial->body, "Image")));
    if (judge_networking(trial, host) < 0 || judge_ports(trial, host, image) < 0 ||
        judge_mounts(trial, host, image) < 0)
        return -1;
    return outbound_container(trial, host, image);
}

int judge_container_update(struct trial *trial)
{
    if (*label_of(trial->details, LABEL_BINDS))
        cJSON_DeleteItemFromObject(trial->body, "RestartPolicy");
    return 0;
}

int judge_container_remove(struct trial *trial)
{
    /* Podman cannot label an anonymous volume, so nothing could find it afterwards. */
    if (trial->court->podman)
        target_set(&trial->target, "v", "1");
    return 0;
}

int judge_archive(struct trial *trial)
{
    if (has_word(BINDS_COVERED " " BINDS_ONCE, label_of(trial->details, LABEL_BINDS)))
        return malformed(trial, "copying to or from this container could get round the protected "
                                "paths in its binds; use the bind itself, or docker exec");
    return 0;
}

int judge_exec_create(struct trial *trial)
{
    drop_bare_variables(trial);
    return 0;
}

int judge_exec(struct trial *trial)
{
    const struct fact *fact = ask(trial, "GET", NULL, "/exec/%s/json", trial->subject);
    if (!fact)
        return -1;
    if (fact->status != 200)
        return pass_on(trial, fact);
    free(trial->subject);
    trial->subject = ch_copy(TEXT(fact->json, "ID"));
    return need_own(trial, &container_kind, TEXT(fact->json, "ContainerID")) ? 0 : -1;
}
