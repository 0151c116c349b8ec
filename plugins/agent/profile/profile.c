/* The agent plugin for agents that only need an INI file, called a profile. Profiles are bundled,
 * or written by the administrator or the user. */
#include "common/agent/agent.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#define REFRESH_OPTION "--refresh-profile"

/* Declares an agent for each file in `parent`/agents/, unless one of that name exists already. */
static int declare_folder(const ch_host *host, const char *parent, ch_error *err)
{
    CH_AUTO char *folder = ch_path_join(parent, "agents");
    CH_AUTO_STRVEC ch_strvec files = {0};
    if (ch_list_folder(folder, &files, err) < 0)
        return -1;
    CH_EACH_STRING (file, ch_strvec_list(&files)) {
        CH_AUTO char *name = ch_lower(ch_copy(file));
        if (name[0] == '.' || !ch_has_suffix(name, ".ini"))
            continue;
        name[strlen(name) - strlen(".ini")] = '\0';
        CH_AUTO char *path = ch_path_join(folder, file);
        if (!agent_find(host, name) && agent_declare(host, name, path, err) < 0)
            return -1;
    }
    return 0;
}

static int declare(const ch_host *host, ch_error *err)
{
    agent_context *context = host->state;
    context->refresh_option = REFRESH_OPTION;
    const ch_paths *paths = host->paths;
    /* The first profile of a name wins, and normally that is the user's. A policy allows agents by
     * name, so if there is one, the user's profiles come last and cannot replace an allowed
     * agent. */
    CH_AUTO char *policy = ch_path_join(paths->system, "policy.ini");
    CH_EACH_STRING (parent, ch_exists(policy) ? CH_LIST(paths->system, paths->data, paths->global)
                                              : CH_LIST(paths->global, paths->system, paths->data))
        if (declare_folder(host, parent, err) < 0)
            return -1;
    return 0;
}

static const ch_setting settings[] = {AGENT_SETTINGS, {0}};
static const ch_option options[] = {AGENT_OPTIONS(REFRESH_OPTION), {0}};

static const ch_ops ops = {
    .size = sizeof ops,
    .declare = declare,
    .contribute = agent_contribute,
    .adjust = agent_adjust,
    .prepare = agent_prepare,
    .release = agent_release,
    .doctor = agent_doctor_with_sign_in,
    .update = agent_update,
    .uninstall = agent_uninstall,
    .install_agent = agent_install,
    .import_config = agent_import,
};

CH_PLUGIN(.kind = CH_KIND_AGENT, .order = 20, .name = "profile",
          .help = "agents described in INI files", .state_size = sizeof(agent_context),
          .options = options, .settings = settings, .ops = &ops)
