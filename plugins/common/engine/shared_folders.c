/* Whether an engine at a network address has our folders, as one in a virtual machine may. */
#include "parts.h"

#include "util/digest.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#define CACHE_ENTRY "shared folders"

static char *answer_stamp(const ch_host *host)
{
    const struct engine *engine = host->state;
    return ch_format("%s\n%s", engine->facts.hostname, host->paths->state);
}

/* Has the engine bind a new folder, and look for a file in it. Gives 1, 0, or -1 if it cannot. */
static int probe(const ch_host *host, ch_error *err)
{
    ch_engine engine;
    CH_AUTO char *name = ch_random_hex(16);
    CH_AUTO char *folder = ch_format("%s/probe-%s", host->paths->state, name);
    if (engine_describe(host, &engine, err) < 0 ||
        ch_make_folders(host->paths->state, 0700, err) < 0 ||
        ch_make_folders(folder, 0755, err) < 0)
        return -1;
    CH_AUTO char *program = ch_format("%s/copy-peer-%s", host->paths->libexec, engine.architecture);
    CH_AUTO char *inside = ch_path_join(PEER_VOLUME, name);
    CH_AUTO_STRVEC ch_strvec flags = {0};
    engine_add_bind(&flags, folder, PEER_VOLUME, false);
    int result = ch_write_below(folder, name, "", 0, 0644, false, err);
    if (result == 0 && engine_run_peer(host, program, folder, ch_strvec_list(&flags),
                                       CH_LIST("find", inside), err) == 0)
        result = 1;
    else if (!strstr(err->message, name))
        result = -1;
    (void)ch_remove_tree(folder, &(ch_error){0});
    return result;
}

bool engine_shares_our_folders(const ch_host *host)
{
    ch_error err;
    if (engine_learn(host, false, &err) < 0)
        return false;
    CH_AUTO char *stamp = answer_stamp(host);
    ENGINE_JSON cJSON *answer = engine_recall(host, CACHE_ENTRY, stamp);
    if (answer || (host->request && host->request->dry_run))
        return cJSON_IsTrue(answer);
    int shares = probe(host, &err);
    if (shares < 0) {
        host->say(host, CH_LEVEL_DEBUG, "cannot tell whether the engine has our folders: %s",
                  err.message);
        return false;
    }
    answer = cJSON_CreateBool(shares);
    engine_remember(host, CACHE_ENTRY, stamp, answer);
    return shares;
}

void engine_forget_shared_folders(const ch_host *host)
{
    engine_remember(host, CACHE_ENTRY, "", NULL);
}
