/* Writes the settings and instruction files that a profile's [file] sections describe. Each goes
 * into the agent's state or the run's share folder, and never into the project. */
#include "common/agent/agent.h"

#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#include <cJSON.h>

/* a subfolder of the share folder, for files that are mounted at another path */
#define FOLDER "agent-files"

/* Returns the file's path relative to the share folder. A file below CH_SANDBOX_SHARE is visible
 * without a mount of its own. Any other is written to FOLDER, and mounted from there. */
static const char *place_in_share(const ch_host *host, const agent_file *file)
{
    const char *rest = ch_path_below(file->path, CH_SANDBOX_SHARE);
    return rest ? rest : host->keep(host, FOLDER "/%s", file->name);
}

/* Returns the file's path relative to the home, or NULL if it does not belong in the state. */
static const char *place_in_state(const agent_file *file)
{
    return ch_skip_prefix(file->path, "~/");
}

int agent_add_files(const ch_host *host, ch_plan *plan, ch_error *err)
{
    const agent_profile *profile = agent_chosen(host);
    for (const agent_file *file = profile->files; file; file = file->next) {
        CH_AUTO char *source = ch_path_join(host->place(plan)->share, place_in_share(host, file));
        if (!place_in_state(file) && !ch_path_below(file->path, CH_SANDBOX_SHARE) &&
            CH_ADD(host, plan, err, ch_mount, .entry.role = CH_ROLE_LAUNCHER, .source = source,
                   .target = file->path) < 0)
            return -1;
    }
    return 0;
}

/* Quotes the text as a JSON string, which is also valid in TOML. */
static char *quoted(const char *text)
{
    cJSON *item = cJSON_CreateString(text);
    char *json = cJSON_PrintUnformatted(item);
    cJSON_Delete(item);
    return json;
}

static void fill_in(const ch_host *host, const ch_plan *plan, const agent_file *file,
                    ch_strbuf *text)
{
    CH_AUTO char *briefing = agent_briefing(host, plan);
    CH_AUTO char *string = quoted(briefing);
    bool filtered = ch_network_of(host, plan) == CH_NETWORK_FILTERED;
    const char *const slots[][2] = {{"{briefing}", briefing},
                                    {"{briefing_string}", string},
                                    {"{filtered}", filtered ? "true" : "false"}};
    CH_EACH_STRING (line, ch_strvec_list(&file->text)) {
        for (const char *at = line; *at;) {
            size_t i = 0;
            while (i < CH_COUNT(slots) && !ch_skip_prefix(at, slots[i][0]))
                i++;
            bool slot = i < CH_COUNT(slots);
            ch_strbuf_add(text, slot ? slots[i][1] : at, slot ? strlen(slots[i][1]) : 1);
            at += slot ? strlen(slots[i][0]) : 1;
        }
        ch_strbuf_puts(text, "\n");
    }
}

/* Writes a file of the state only if it is missing, so that the user's changes to it stay. */
static void write_default(const ch_host *host, const ch_plan *plan, const char *path,
                          const ch_strbuf *text)
{
    CH_AUTO_STRBUF ch_strbuf old = {0};
    ch_error err;
    int found = agent_read_state(host, plan, path, &old, &err);
    if (found == 0 && agent_write_state(host, plan, path, text, 0600, &err) < 0)
        host->say(host, CH_LEVEL_WARNING, "%s goes without a default setting of copilot_here's: %s",
                  agent_chosen(host)->name, err.message);
}

int agent_write_files(const ch_host *host, const ch_plan *plan, ch_error *err)
{
    for (const agent_file *file = agent_chosen(host)->files; file; file = file->next) {
        CH_AUTO_STRBUF ch_strbuf text = {0};
        fill_in(host, plan, file, &text);
        if (place_in_state(file))
            write_default(host, plan, place_in_state(file), &text);
        else if (ch_write_below(host->place(plan)->share, place_in_share(host, file),
                                ch_strbuf_text(&text), text.length, 0644, false, err) < 0)
            return -1;
    }
    return 0;
}
