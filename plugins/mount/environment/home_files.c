/* Settings files that are written into the sandbox's home. */
#include "environment.h"

#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

enum {
    FILE_LIMIT = 1 << 20
};

bool home_is_mounted_at(const ch_host *host, const ch_plan *plan, const char *relative)
{
    CH_AUTO char *path = ch_path_join(CH_SANDBOX_HOME, relative);
    const ch_mount *holder = ch_mount_holding(host, plan, path);
    return !holder || !ch_equal(holder->entry.role, CH_ROLE_HOME);
}

void home_files_add(const ch_host *host, const char *relative, const char *text)
{
    environment *state = host->state;
    ch_strvec_push(&state->home_paths, relative);
    ch_strvec_pushf(&state->home_texts, "%s%s", *text ? CH_GENERATED_HEADER : "", text);
}

int home_files_write(const ch_host *host, const ch_plan *plan, ch_error *err)
{
    const environment *state = host->state;
    const char *home = host->place(plan)->home;
    for (size_t i = 0; i < state->home_paths.count; i++) {
        const char *path = state->home_paths.items[i], *text = state->home_texts.items[i];
        CH_AUTO_STRBUF ch_strbuf old = {0};
        int found = ch_read_below(home, path, FILE_LIMIT, &old, err);
        bool ours = found > 0 && (!old.length || ch_skip_prefix(old.data, CH_GENERATED_HEADER));
        if ((ours || (!found && *text)) &&
            ch_write_below(home, path, text, strlen(text), 0644, false, err) < 0)
            return -1;
    }
    return 0;
}
