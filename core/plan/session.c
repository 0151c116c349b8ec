#include "session.h"

#include "base/paths.h"
#include "base/ui.h"
#include "command_line/builtin.h"
#include "plan.h"
#include "runtimes.h"
#include "settings/settings.h"
#include "util/entries.h"
#include "util/text.h"

#include <cJSON.h>

static bool is_extra(const ch_mount *mount)
{
    return ch_equal(mount->entry.role, CH_ROLE_EXTRA) && mount->access != CH_ACCESS_HIDDEN;
}

static cJSON *mounts_to_json(const ch_plan *plan)
{
    cJSON *mounts = cJSON_CreateArray();
    PLAN_EACH (ch_mount, mount, plan) {
        if (!is_extra(mount))
            continue;
        ch_layer layer = mount->entry.layer;
        cJSON *item = cJSON_CreateObject();
        cJSON_AddStringToObject(item, "host_path", mount->source);
        cJSON_AddStringToObject(item, "container_path", mount->target);
        cJSON_AddStringToObject(item, "mode", mount->access == CH_ACCESS_READ_WRITE ? "rw" : "ro");
        cJSON_AddStringToObject(item, "source",
                                layer == CH_LAYER_FLAG ? "commandline" : ch_layer_name(layer));
        cJSON_AddItemToArray(mounts, item);
    }
    return mounts;
}

int session_add_info(ch_plan *plan, const ch_request *request, const char *runtime, ch_error *err)
{
    const ch_image *image = PLAN_FIRST(ch_image, plan);
    const ch_workdir *workdir = PLAN_FIRST(ch_workdir, plan);
    cJSON *info = cJSON_CreateObject();
    cJSON_AddStringToObject(info, "copilot_here_version", PACKAGE_VERSION);
    cJSON_AddStringToObject(info, "runtime", runtime);
    cJSON_AddStringToObject(info, "wall", runtimes_wall_name(runtimes_wall(plan)));
    if (request->sandbox)
        cJSON_AddStringToObject(info, "sandbox", request->sandbox);
    cJSON *names = cJSON_AddObjectToObject(info, "image");
    cJSON_AddStringToObject(names, "tag", !image ? "" : image->tag ? image->tag : image->reference);
    cJSON_AddStringToObject(names, "full_name", image ? image->reference : "");
    cJSON_AddStringToObject(info, "mode", request->yolo ? "yolo" : "standard");
    cJSON_AddStringToObject(info, "working_directory", workdir ? workdir->path : CH_SANDBOX_HOME);
    cJSON_AddItemToObject(info, "mounts", mounts_to_json(plan));
    const ch_info *broken = NULL;
    PLAN_EACH (ch_info, member, plan)
        if (!cJSON_AddItemToObject(info, member->name, cJSON_Parse(member->json)))
            broken = member;
    CH_AUTO char *text = cJSON_PrintUnformatted(info);
    cJSON_Delete(info);
    if (broken)
        return ch_fail(err, "the session info from %s is not JSON", broken->entry.origin);
    return ch_add_variable(builtin_host(), plan, SESSION_INFO_VARIABLE, text, err);
}

bool session_is_quiet(void)
{
    return settings_own_value("banner.quiet")->number;
}

void session_print_banner(const ch_plan *plan, const ch_request *request, const char *runtime)
{
    static const char *const networks[] = {"open network", "monitored network", "filtered network",
                                           "no network"};
    static const char *const walls[] = {"", ", its own kernel in user space",
                                        ", its own kernel in a virtual machine"};
    const ch_image *image = PLAN_FIRST(ch_image, plan);
    CH_AUTO_STRBUF ch_strbuf banner = {0};
    if (session_is_quiet())
        return;
    if (request->sandbox)
        ch_strbuf_printf(&banner, "%s: ", request->sandbox);
    ch_strbuf_printf(&banner, "%s%s on %s", request->agent ? request->agent->name : "sandbox",
                     request->yolo ? " in YOLO mode" : "", runtime);
    if (image)
        ch_strbuf_printf(&banner, " (%s)", image->reference);
    ch_strbuf_printf(&banner, ", %s%s", networks[plan_network(plan)], walls[runtimes_wall(plan)]);
    PLAN_EACH (ch_mount, mount, plan) {
        CH_AUTO char *name =
            is_extra(mount) ? ch_printable(paths_short(mount->source), false) : NULL;
        if (name)
            ch_strbuf_printf(&banner, "\nalso sees %s, %s", name,
                             mount->access == CH_ACCESS_READ_WRITE ? "read-write" : "read-only");
    }
    PLAN_EACH (ch_note, note, plan)
        ch_strbuf_printf(&banner, "\n%s", note->text);
    ui_say(CH_LEVEL_INFO, "%s", banner.data);
}
