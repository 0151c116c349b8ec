/* Leads Node.js to the agent's compiled code in the store. It is read-only there, so that no run
 * changes what the next one executes. */
#include "common/agent/agent.h"

#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#define USUAL "/tmp/" STORE_COMPILED
#define STORED STORE_SANDBOX_UNPACKED "/" STORE_COMPILED

static bool temporary_files_may_last(const ch_host *host, const ch_plan *plan)
{
    CH_EACH (ch_variable, variable, host, plan)
        if (ch_list_has(CH_LIST("TMPDIR", "TMP", "TEMP"), variable->name))
            return true;
    return ch_mount_holding(host, plan, USUAL) != NULL;
}

/* Node.js has one folder for each of its versions. Links leave room for other programs' folders,
 * whereas the variable makes the cache read-only for all of them. */
int agent_add_compiled_code(const ch_host *host, ch_plan *plan, const char *unpacked, ch_error *err)
{
    if (temporary_files_may_last(host, plan))
        return ch_add_variable(host, plan, "NODE_COMPILE_CACHE", STORED, err);
    CH_AUTO char *kept = ch_path_join(unpacked, STORE_COMPILED);
    CH_AUTO_STRVEC ch_strvec folders = {0};
    /* A sandbox made these, so any may be a link. Going without the cache costs only time. */
    if (!ch_list_real_folders(kept, &folders))
        return 0;
    CH_EACH_STRING (folder, ch_strvec_list(&folders)) {
        const char *name = ch_path_name(folder);
        CH_AUTO char *link = ch_path_join(USUAL, name);
        CH_AUTO char *inside = ch_path_join(STORED, name);
        if (CH_ADD(host, plan, err, ch_symlink, .path = link, .target = inside) < 0)
            return -1;
    }
    return 0;
}
