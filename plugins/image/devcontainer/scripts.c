/* Writes the shell script that runs the life-cycle commands, such as postCreateCommand. Every
 * command in the sandbox starts through it. Marker files in the sandbox's home, which lasts as long
 * as the sandbox, keep the life-cycle commands from running again. */
#include "scripts.h"

#include "util/file.h"
#include "util/text.h"
#include "variables.h"

#define SCRIPT_NAME "devcontainer.sh"

enum {
    CREATION_KEYS = 3 /* the first of script_keys run once, and the rest at each start */
};

const char *const script_keys[] = {"onCreateCommand",  "updateContentCommand", "postCreateCommand",
                                   "postStartCommand", "postAttachCommand",    NULL};

static const char script_start[] =
    "step() {\n"
    "  echo \"copilot_here: running $1\"\n"
    "  (\"$2\") || { echo \"copilot_here: $1 failed with $?, so the later ones do not run\"; "
    "return 1; }\n"
    "}\n";

/* mkdir succeeds for only one of several commands that start at once. */
static const char script_end[] =
    "marks=" CH_SANDBOX_HOME "/.cache/devcontainer\n"
    "if mkdir -p $marks && mkdir $marks/started-$start 2>/dev/null; then\n"
    "  { test -e $marks/created || { on_creation && : >$marks/created; }; } && on_start\n"
    "fi </dev/null >&2\n"
    "test $# -gt 0 || set -- \"$(command -v bash || echo sh)\"\n"
    "exec \"$@\"\n";

void script_quote(ch_strbuf *script, const char *text)
{
    ch_strbuf_puts(script, "'");
    for (; *text; text++) {
        if (*text == '\'')
            ch_strbuf_puts(script, "'\\''");
        else
            ch_strbuf_add(script, text, 1);
    }
    ch_strbuf_puts(script, "'");
}

struct writer {
    const ch_host *host;
    const struct config *config;
    bool expands; /* whether to expand variables: true for devcontainer.json, not for a feature */
    int count;
    ch_strbuf functions, on_creation, on_start;
};

/* A string is for a shell, and a list is a program with its arguments. */
static void write_command(struct writer *writer, const cJSON *command)
{
    ch_strbuf_puts(&writer->functions, cJSON_IsString(command) ? "/bin/sh -c" : "env --");
    for (const cJSON *word = cJSON_IsArray(command) ? command->child : command; word;
         word = cJSON_IsArray(command) ? word->next : NULL) {
        const char *text = writer->expands ? variables_text(writer->host, writer->config, word)
                                           : cJSON_GetStringValue(word);
        ch_strbuf_puts(&writer->functions, " ");
        script_quote(&writer->functions, text ? text : "");
    }
}

static bool is_empty(const cJSON *command)
{
    return cJSON_IsString(command) ? !*command->valuestring : !json_first(command);
}

/* The commands of an object run side by side, and all must succeed. */
static void write_parallel(struct writer *writer, const cJSON *commands)
{
    ch_strbuf_puts(&writer->functions, "jobs=\n");
    JSON_EACH (command, commands) {
        if (is_empty(command))
            continue;
        write_command(writer, command);
        ch_strbuf_puts(&writer->functions, " & jobs=\"$jobs $!\"\n");
    }
    ch_strbuf_puts(&writer->functions,
                   "status=0; for job in $jobs; do wait $job || status=$?; done; return $status");
}

static void write_step(struct writer *writer, const cJSON *owner, size_t key)
{
    const cJSON *command = cJSON_GetObjectItem(owner, script_keys[key]);
    if (is_empty(command))
        return;
    writer->expands = owner == writer->config->json;
    ch_strbuf_printf(&writer->functions, "command_%d() {\n", ++writer->count);
    if (cJSON_IsObject(command))
        write_parallel(writer, command);
    else
        write_command(writer, command);
    ch_strbuf_puts(&writer->functions, "\n}\n");
    ch_strbuf_printf(key < CREATION_KEYS ? &writer->on_creation : &writer->on_start,
                     "step %s command_%d && ", script_keys[key], writer->count);
}

/* This is asked before features are fetched, so it assumes that any feature has commands. */
static bool needs_script(const struct config *config)
{
    CH_EACH_STRING (key, script_keys)
        if (!is_empty(cJSON_GetObjectItem(config->json, key)))
            return true;
    return config->features;
}

int script_write(const ch_host *host, const ch_plan *plan, const struct config *config,
                 ch_error *err)
{
    if (!needs_script(config))
        return 0;
    struct writer writer = {.host = host, .config = config};
    for (size_t key = 0; script_keys[key]; key++) {
        for (const struct feature *feature = config->features; feature; feature = feature->next)
            write_step(&writer, feature->metadata, key);
        write_step(&writer, config->json, key);
    }
    CH_AUTO char *functions = ch_strbuf_take(&writer.functions);
    CH_AUTO char *on_creation = ch_strbuf_take(&writer.on_creation);
    CH_AUTO char *on_start = ch_strbuf_take(&writer.on_start);
    const ch_place *place = host->place(plan);
    CH_AUTO char *script =
        ch_format("%s%son_creation() { %s:; }\non_start() { %s:; }\nstart=%s\n%s", script_start,
                  functions, on_creation, on_start, place->id, script_end);
    return ch_write_below(place->share, SCRIPT_NAME, script, strlen(script), 0644, false, err);
}

const char *const *script_entry_point(const struct config *config)
{
    static const char *const words[] = {"/bin/sh", CH_SANDBOX_SHARE "/" SCRIPT_NAME, NULL};
    return needs_script(config) ? words : NULL;
}
