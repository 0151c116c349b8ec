/* Writes the OCI config.json that tells runsc what to run and what to mount. */
#include "bundle.h"

#include "common/kernel/layout.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#include <cJSON.h>

static void add_list(cJSON *object, const char *name, const char *const *list)
{
    cJSON_AddItemToObject(object, name, cJSON_CreateStringArray(list, (int)ch_list_count(list)));
}

/* These capabilities apply only inside gVisor. gvisor-enter drops them before it runs the guest. */
static void add_process(cJSON *config)
{
    cJSON *process = cJSON_AddObjectToObject(config, "process");
    add_list(process, "args", CH_LIST(BUNDLE_ENTER));
    cJSON_AddStringToObject(process, "cwd", "/");
    cJSON_AddTrueToObject(process, "noNewPrivileges");
    cJSON *user = cJSON_AddObjectToObject(process, "user");
    cJSON_AddNumberToObject(user, "uid", 0);
    cJSON_AddNumberToObject(user, "gid", 0);
    cJSON_AddItemToObject(user, "additionalGids",
                          cJSON_CreateIntArray((int[]){LAYOUT_UNMAPPED_GROUP}, 1));
    cJSON *capabilities = cJSON_AddObjectToObject(process, "capabilities");
    CH_EACH_STRING (set, CH_LIST("bounding", "effective", "permitted"))
        add_list(capabilities, set, CH_LIST("CAP_SYS_ADMIN", "CAP_SETFCAP"));
}

static void add_mount(cJSON *mounts, const char *type, const char *source, const char *target,
                      const char *const *options)
{
    cJSON *mount = cJSON_CreateObject();
    cJSON_AddStringToObject(mount, "type", type);
    cJSON_AddStringToObject(mount, "source", source);
    cJSON_AddStringToObject(mount, "destination", target);
    add_list(mount, "options", options);
    cJSON_AddItemToArray(mounts, mount);
}

/* The root already contains the plan's mounts, but gVisor caches what it reads through the root,
 * and notices the host's changes only in separate mounts. So each is mounted again. None needs "ro"
 * here, since the host's kernel enforces that. */
static int add_mounts(cJSON *config, const struct tree *tree, const ch_strvec *targets,
                      ch_error *err)
{
    cJSON *mounts = cJSON_AddArrayToObject(config, "mounts");
    CH_EACH_STRING (folder, LAYOUT_TEMPORARY_FOLDERS)
        add_mount(mounts, "tmpfs", "tmpfs", folder, CH_LIST("mode=1777"));
    add_mount(mounts, "tmpfs", "tmpfs", "/dev/shm", CH_LIST("mode=1777"));
    for (size_t i = 0; i < targets->count; i++) {
        const char *target = targets->items[i];
        CH_AUTO char *source = ch_format("%s/" BUNDLE_SOURCES "/%zu", tree->folder, i);
        if (!ch_is_utf8(source) || !ch_is_utf8(target))
            return ch_fail(err,
                           "gVisor cannot mount %s, since that path is not UTF-8; rename it, or "
                           "use another runtime",
                           target);
        add_mount(mounts, "bind", source, target, CH_LIST("rbind"));
    }
    return 0;
}

int bundle_write(const struct tree *tree, const ch_strvec *targets, ch_error *err)
{
    cJSON *config = cJSON_CreateObject();
    cJSON_AddStringToObject(config, "ociVersion", "1.0.2");
    cJSON_AddStringToObject(config, "hostname", CH_SANDBOX_HOSTNAME);
    cJSON *root = cJSON_AddObjectToObject(config, "root");
    cJSON_AddStringToObject(root, "path", LAYOUT_ROOT);
    cJSON_AddTrueToObject(root, "readonly");
    add_process(config);
    CH_AUTO char *text =
        add_mounts(config, tree, targets, err) < 0 ? NULL : cJSON_PrintUnformatted(config);
    cJSON_Delete(config);
    return text ? ch_write_below(tree->folder, "config.json", text, strlen(text), 0600, false, err)
                : -1;
}
