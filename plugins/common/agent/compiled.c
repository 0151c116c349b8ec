/* Lets Node.js use the agent's compile cache from the store, for a faster start. The cache is
 * read-only, so that one run cannot change the code that the next one executes. */
#include "common/agent/agent.h"

#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#define DEFAULT_CACHE "/tmp/" STORE_COMPILED
#define STORED_CACHE STORE_SANDBOX_UNPACKED "/" STORE_COMPILED

/* Whether Node.js's default cache may be in a folder that outlasts the run, because the user
 * mounted /tmp or named another temporary folder. */
static bool temporary_files_may_last(const ch_host *host, const ch_plan *plan)
{
    CH_EACH (ch_variable, variable, host, plan)
        if (ch_list_has(CH_LIST("TMPDIR", "TMP", "TEMP"), variable->name))
            return true;
    return ch_mount_holding(host, plan, DEFAULT_CACHE) != NULL;
}

/* The cache has a subfolder for each version of Node.js. Normally we symlink each of them into the
 * default cache, which stays writable for other Node.js programs. NODE_COMPILE_CACHE is the
 * fallback, since it gives all of those programs the read-only cache. */
int agent_add_compiled_code(const ch_host *host, ch_plan *plan, const char *unpacked, ch_error *err)
{
    if (temporary_files_may_last(host, plan))
        return ch_add_variable(host, plan, "NODE_COMPILE_CACHE", STORED_CACHE, err);
    CH_AUTO char *kept = ch_path_join(unpacked, STORE_COMPILED);
    CH_AUTO_STRVEC ch_strvec folders = {0};
    /* A sandbox wrote these folders, so symlinks are skipped. A missing cache only costs time. */
    if (!ch_list_real_folders(kept, &folders))
        return 0;
    CH_EACH_STRING (folder, ch_strvec_list(&folders)) {
        const char *name = ch_path_name(folder);
        CH_AUTO char *link = ch_path_join(DEFAULT_CACHE, name);
        CH_AUTO char *inside = ch_path_join(STORED_CACHE, name);
        if (CH_ADD(host, plan, err, ch_symlink, .path = link, .target = inside) < 0)
            return -1;
    }
    return 0;
}
