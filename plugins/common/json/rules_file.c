#include "common/json/rules_file.h"

#include "util/digest.h"
#include "util/file.h"
#include "util/path.h"
#include "util/spawn.h"
#include "util/text.h"

enum {
    FILE_LIMIT = 1 << 20
};

static bool is_blank(const char *text)
{
    return !text[strspn(text, " \t\r\n")];
}

static int parse_or_blank(const char *text, json_document *document, ch_error *err)
{
    if (is_blank(text))
        text = "{}";
    return json_parse(text, strlen(text), document, err);
}

int rules_file_parse(const char *text, const json_field *fields, json_document *document,
                     rules_switches *switches, ch_error *err)
{
    if (is_blank(text))
        return ch_fail(err, "it is empty, as after a failed save; write its settings again, or "
                            "remove it");
    if (json_parse(text, strlen(text), document, err) < 0 ||
        json_check_fields(document, document->root, fields, err) < 0)
        return -1;
    const cJSON *root = document->root;
    const char *mode = json_string(root, "mode");
    if (mode && !ch_list_has_any_case(CH_LIST("enforce", "monitor"), mode))
        return json_fail(document, cJSON_GetObjectItem(root, "mode"), err,
                         "\"mode\" must be \"enforce\" or \"monitor\", not \"%.100s\"", mode);
    *switches = (rules_switches){.enabled = json_boolean(root, "enabled", false),
                                 .monitor = ch_equal_any_case(mode, "monitor"),
                                 .logging = json_boolean(root, "enable_logging", false),
                                 .inherit = json_boolean(root, "inherit_default_rules", true)};
    return 0;
}

static const ch_source *find_source(const ch_host *host, const rules_file *file, ch_layer layer)
{
    const ch_source *source = NULL;
    while ((source = host->next_source(host, file->name, true, source)) && source->layer != layer)
        continue;
    return source;
}

/* Returns the text that a new file starts with, or NULL after an error. */
static const char *initial_text(const ch_host *host, const rules_file *file, ch_layer layer,
                                ch_error *err)
{
    const ch_source *model = find_source(host, file, CH_LAYER_GLOBAL);
    if (layer == CH_LAYER_LOCAL && file->replaced && file->replaced(host, &model, err) < 0)
        return NULL;
    return model ? model->text : file->initial;
}

typedef struct change_job {
    const rules_file *file;
    rules_change *change;
    void *data;
} change_job;

static int apply_change(const ch_host *host, const ch_source *old, void *data, char **text,
                        ch_error *err)
{
    const change_job *job = data;
    CH_AUTO_DOCUMENT json_document document = {0};
    const char *name = old->text ? old->path : job->file->name;
    const char *before = old->text ? old->text : initial_text(host, job->file, old->layer, err);
    if (!before || parse_or_blank(before, &document, err) < 0)
        return ch_fail_within(err, "%s", name);
    if (!cJSON_IsObject(document.root))
        return ch_fail(err, "%s: line 1: expected an object in { }", name);
    if (job->change(host, document.root, !old->text, job->data, err) < 0)
        return -1;
    *text = json_pretty(document.root);
    return 0;
}

int rules_file_change(const ch_host *host, const rules_file *file, ch_layer layer,
                      rules_change *change, void *data, ch_error *err)
{
    return host->edit(host, file->name, layer, apply_change, &(change_job){file, change, data},
                      err);
}

typedef struct switch_job {
    bool enabled;
    const char *mode; /* or NULL to leave it */
} switch_job;

static int set_switches(CH_UNUSED const ch_host *host, cJSON *root, CH_UNUSED bool fresh,
                        void *data, CH_UNUSED ch_error *err)
{
    const switch_job *job = data;
    json_set(root, "enabled", cJSON_CreateBool(job->enabled));
    if (job->mode)
        json_set(root, "mode", cJSON_CreateString(job->mode));
    return 0;
}

static int choose_mode(const ch_host *host, const rules_file *file, const char **mode,
                       ch_error *err)
{
    const char *answer = host->ask(host,
                                   "%s can enforce its rules, or only monitor and log. "
                                   "Which, [e]nforce or [m]onitor? (enforce) ",
                                   file->title);
    if (!answer)
        return 0;
    if (ch_list_has_any_case(CH_LIST("m", "monitor"), answer))
        *mode = "monitor";
    else if (ch_list_has_any_case(CH_LIST("", "e", "enforce"), answer))
        *mode = "enforce";
    else
        return ch_fail(err, "\"%s\" is neither enforce nor monitor; nothing was saved", answer);
    return 0;
}

int rules_file_enable(const ch_host *host, const rules_file *file, ch_layer layer, bool enabled,
                      bool ask_mode, ch_error *err)
{
    switch_job job = {.enabled = enabled};
    if (enabled && ask_mode && !find_source(host, file, layer) &&
        choose_mode(host, file, &job.mode, err) < 0)
        return -1;
    if (rules_file_change(host, file, layer, set_switches, &job, err) < 0)
        return -1;
    host->say(host, CH_LEVEL_INFO, "%s is now %s in the %s %s.", file->title,
              enabled ? "enabled" : "disabled", ch_layer_name(layer), file->name);
    return 0;
}

static int run_editor(const char *path, ch_error *err)
{
    const char *command = ch_getenv("EDITOR") ? ch_getenv("EDITOR") : ch_getenv("VISUAL");
    CH_AUTO_STRVEC ch_strvec argv = {0};
    if (command && ch_strvec_split_quoted(&argv, command, err) < 0)
        return ch_fail_within(err, "the editor's command");
    if (!argv.count)
        ch_strvec_push(&argv, "vi");
    char *program = *argv.items[0] == '/' ? ch_copy(argv.items[0]) : ch_find_program(argv.items[0]);
    if (!program)
        return ch_fail(err, "the editor \"%s\" is not on the PATH; set EDITOR", argv.items[0]);
    free(argv.items[0]);
    argv.items[0] = program;
    ch_strvec_push(&argv, path);

    pid_t pid;
    ch_process editor = {
        .argv = ch_strvec_list(&argv), .in = CH_FD(0), .out = CH_FD(1), .err = CH_FD(2)};
    if (ch_spawn(&editor, &pid, err) < 0)
        return -1;
    int code = ch_wait(pid);
    return code == 0 ? 0
                     : ch_fail(err, "%s ended with status %d; nothing was saved", program, code);
}

typedef struct replace_job {
    const char *before; /* NULL if the file did not exist */
    const char *after;
} replace_job;

static int replace_text(CH_UNUSED const ch_host *host, const ch_source *old, void *data,
                        char **text, ch_error *err)
{
    const replace_job *job = data;
    if (!ch_equal(old->text, job->before))
        return ch_fail(err, "%s changed while you were editing it", old->path);
    *text = ch_copy(job->after);
    return 0;
}

/* The editor gets a copy, since a running sandbox could change the file or make it a symlink. */
int rules_file_edit(const ch_host *host, const rules_file *file, ch_layer layer, ch_error *err)
{
    const ch_source *source = find_source(host, file, layer);
    CH_AUTO char *suffix = ch_random_hex(8);
    CH_AUTO char *copy = ch_format("%s/edit-%s-%s", host->paths->state, suffix, file->name);
    CH_AUTO_STRBUF ch_strbuf edited = {0};
    const char *before = source ? source->text : initial_text(host, file, layer, err);
    if (!before || ch_write_file(copy, before, 0600, false, err) < 0)
        return -1;
    if (run_editor(copy, err) < 0) {
        unlink(copy);
        return -1;
    }
    int found = ch_read_file(copy, FILE_LIMIT, &edited, err);
    if (found == 0)
        return ch_fail(err, "the editor removed %s; nothing was saved", copy);
    if (found < 0 || ch_clean_text(&edited, err) < 0 ||
        host->edit(host, file->name, layer, replace_text,
                   &(replace_job){source ? source->text : NULL, ch_strbuf_text(&edited)}, err) < 0)
        return ch_fail_adding(err, "\nNothing was saved. Your version is in %s", copy);
    unlink(copy);
    return 0;
}
