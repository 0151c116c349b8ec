/* Finds the folder that stores a project's snapshots and private copies, and runs undo-helper on
 * it. */
#include "common/git/marks.h"
#include "common/tree/hidden.h"
#include "mount/undo/undo.h"
#include "util/digest.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#include <inttypes.h>

const char *stores_folder(const ch_host *host)
{
    return host->keep(host, "%s/snapshots", host->paths->state);
}

/* The project is normally the repository's top folder. If that contains the home folder, the
 * current folder is used, because all projects in the home would otherwise share one store. */
static const char *project_of(const ch_host *host)
{
    const ch_paths *paths = host->paths;
    return ch_path_below(paths->home, paths->project) ? paths->current : paths->project;
}

const char *store_for_run(const ch_host *host)
{
    CH_AUTO char *id = ch_folder_id(project_of(host));
    return host->keep(host, "%s/%s", stores_folder(host), id);
}

/* A note is a small file with one "key=value" field. Returns its value, or NULL. */
static const char *read_note(const ch_host *host, const char *folder, const char *name,
                             const char *key)
{
    CH_AUTO_STRVEC ch_strvec note = {0};
    ch_error unreadable;
    (void)fields_read(folder, name, &note, &unreadable);
    return field_text(&note, key) ? host->keep(host, "%s", field_text(&note, key)) : NULL;
}

/* A NULL value removes the note. */
static int write_note(const ch_host *host, const char *folder, const char *name, const char *key,
                      const char *value, ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec note = {0};
    CH_AUTO char *path = ch_path_join(folder, name);
    if (!value)
        return ch_remove_tree(path, err);
    if (ch_equal(read_note(host, folder, name, key), value))
        return 0;
    ch_strvec_pushf(&note, "%s=%s", key, value);
    return ch_make_folders(folder, 0700, err) < 0 ? -1 : fields_write(folder, name, &note, err);
}

/* A run can remove or make a .git, and so change which folder counts as the project. Each folder
 * therefore remembers the store of its last run. */
const char *store_for_command(const ch_host *host)
{
    CH_AUTO char *notes = ch_path_join(stores_folder(host), "folders");
    CH_AUTO char *id = ch_folder_id(host->paths->current);
    const char *name = read_note(host, notes, id, "store");
    const char *store = name ? host->keep(host, "%s/%s", stores_folder(host), name) : NULL;
    return store && ch_exists(store) ? store : store_for_run(host);
}

int store_note_run(const ch_host *host, const char *review_name, ch_error *err)
{
    const char *store = store_for_run(host);
    CH_AUTO char *notes = ch_path_join(stores_folder(host), "folders");
    CH_AUTO char *id = ch_folder_id(host->paths->current);
    if (write_note(host, notes, id, "store", ch_path_name(store), err) < 0 ||
        write_note(host, store, "project", "project", project_of(host), err) < 0)
        return -1;
    return write_note(host, store, "last-review", "review", review_name, err);
}

const char *store_last_review(const ch_host *host, const char *store)
{
    return read_note(host, store, "last-review", "review");
}

void add_hide_rules(const ch_host *host, const ch_plan *plan, ch_strvec *fields)
{
    CH_AUTO_STRVEC ch_strvec patterns = {0};
    CH_EACH (ch_hide, hide, host, plan)
        tree_hide_patterns(host, hide, &patterns);
    fields_add(fields, "hide", ch_strvec_list(&patterns));
    ch_strvec_pushf(fields, "hidden=%s", host->paths->state);
}

int helper_start(const ch_host *host, const char *command, const char *store,
                 const ch_strvec *fields, ch_job *job, ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec argv = {0};
    CH_AUTO char *marks = git_marks_folder(host);
    const char *project = read_note(host, store, "project", "project");
    ch_strvec_pushf(&argv, "%s/undo-helper", host->paths->libexec);
    ch_strvec_push(&argv, command, store);
    ch_strvec_pushf(&argv, "current=%s", host->paths->current);
    ch_strvec_pushf(&argv, "project=%s", project ? project : project_of(host));
    ch_strvec_pushf(&argv, "marks=%s", marks);
    ch_strvec_pushf(&argv, "max_size=%" PRIu64, host->value(host, "snapshot.max_size")->number);
    ch_strvec_pushf(&argv, "keep=%" PRIu64, host->value(host, "snapshot.keep")->number);
    ch_strvec_extend(&argv, ch_strvec_list(fields));
    const ch_process process = {.argv = ch_strvec_list(&argv),
                                /* The helper gets these as HELPER_OUTPUT_FD and
                                 * HELPER_PROGRESS_FD. */
                                .more = (const int[]){STDOUT_FILENO, STDERR_FILENO},
                                .more_count = 2,
                                .tied = true};
    (void)fflush(stdout);
    return ch_job_start(job, &process, err);
}

int helper_finish(const ch_host *host, ch_job *job, ch_strvec *answers, ch_error *err)
{
    CH_AUTO_STRBUF ch_strbuf output = {0};
    int code = ch_job_finish(job, 0, &output, err);
    for (size_t at = 0; at + 1 < output.length; at += strlen(output.data + at) + 1) {
        message_kind kind = (message_kind)output.data[at];
        const char *text = output.data + at + 1;
        if (kind == MESSAGE_ERROR)
            (void)ch_fail(err, "%s", text);
        else if (kind == MESSAGE_ANSWER && answers)
            ch_strvec_push(answers, text);
        else if (kind != MESSAGE_ANSWER)
            host->say(host, kind == MESSAGE_INFO ? CH_LEVEL_INFO : CH_LEVEL_WARNING, "%s", text);
    }
    /* The helper always explains an incomplete result, so that code with no output is a failure. */
    return code == 0 ? 0 : code == HELPER_INCOMPLETE && output.length ? code : -1;
}

int helper_run(const ch_host *host, const char *command, const char *store, const ch_strvec *fields,
               ch_strvec *answers, ch_error *err)
{
    ch_job job = {0};
    if (helper_start(host, command, store, fields, &job, err) < 0)
        return -1;
    return helper_finish(host, &job, answers, err);
}
