/*
 * The copies of a plan's mounts, in a volume of the engine. A second container holds the volume and
 * runs the host's peer program. The engine resolves the sandbox's binds on its own machine, so no
 * code of the sandbox's image may run where it could put a symlink in their way. That container
 * therefore has an image of its own, which holds nothing but the program.
 */
#include "parts.h"

#include "util/digest.h"
#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#include <sys/utsname.h>

#define RECORD_VERSION "1"

enum {
    RECORD_LIMIT = 64 << 10
};

/* ---- Which engine has it --------------------------------------------------------------------- */

/* Kept in a run's folder, and in a named sandbox's: a version, a volume's name and a selector. */
struct record {
    const char *volume;
    const char *selector;
};

static char *record_path(const ch_host *host, const char *folder)
{
    return ch_format("%s/%s.volume", folder, ((const struct engine *)host->state)->dialect->name);
}

static int read_record(const ch_host *host, const char *folder, struct record *record,
                       ch_error *err)
{
    CH_AUTO char *path = record_path(host, folder);
    CH_AUTO_STRBUF ch_strbuf text = {0};
    CH_AUTO_STRVEC ch_strvec lines = {0};
    int found = ch_read_file(path, RECORD_LIMIT, &text, err);
    if (found <= 0)
        return found;
    ch_strvec_split(&lines, ch_strbuf_text(&text), "\n");
    if (lines.count < 2 || !ch_equal(lines.items[0], RECORD_VERSION))
        return ch_fail(err, "%s was not written by this version of copilot_here", path);
    record->volume = host->keep(host, "%s", lines.items[1]);
    record->selector = host->keep(host, "%s", lines.count > 2 ? lines.items[2] : "");
    return 1;
}

static int write_record(const ch_host *host, const char *folder, const struct record *record,
                        ch_error *err)
{
    CH_AUTO char *path = record_path(host, folder);
    CH_AUTO char *text = ch_format(RECORD_VERSION "\n%s\n%s\n", record->volume, record->selector);
    return ch_write_file(path, text, 0600, true, err);
}

static const char *selector_of(const struct engine *engine)
{
    return engine->selector ? engine->selector : "";
}

/* A command for the engine of a record, which need not be the one that is chosen today. */
struct command {
    ch_strvec argv, env;
};

static void command_free(struct command *command)
{
    ch_strvec_free(&command->argv);
    ch_strvec_free(&command->env);
}

static ch_process process_for(const ch_host *host, const struct record *record,
                              const char *const *words, struct command *command)
{
    const struct engine *engine = host->state;
    if (engine->cli[0] && ch_equal(record->selector, selector_of(engine))) {
        ch_strvec_push(&command->argv, engine->cli[0]);
    } else {
        char *program = ch_find_program(engine->dialect->name);
        ch_strvec_adopt(&command->argv, program ? program : ch_copy(engine->dialect->name));
        ch_strvec_extend(&command->env, engine->dialect->selectors);
        ch_strvec_push(&command->env, *record->selector ? record->selector : NULL);
    }
    ch_strvec_extend(&command->argv, words);
    return (ch_process){.argv = ch_strvec_list(&command->argv),
                        .env = ch_strvec_list(&command->env)};
}

/* Gives 1 if the command worked, 0 if the container or volume that it names is gone, or -1. */
static int call(const ch_host *host, const struct record *record, const char *const *words,
                ch_strbuf *output, ch_error *err)
{
    CH_CLEANUP(command_free) struct command command = {0};
    ch_process process = process_for(host, record, words, &command);
    if (ch_run(&process, ENGINE_CALL_SECONDS, output, err) == 0)
        return 1;
    CH_AUTO char *complaint = engine_tidy(err->message);
    CH_EACH_STRING (sign, CH_LIST("no such container", "no such volume", "already in progress"))
        if (strcasestr(complaint, sign))
            return 0;
    return ch_fail(err, "%s", complaint);
}

static const char *holder_name(const ch_host *host, const ch_place *place)
{
    CH_AUTO char *sandbox = engine_container(place->id);
    return host->keep(host, "%s-files", sandbox);
}

/* ---- The volume ------------------------------------------------------------------------------ */

/* Each user of each machine has a store, so that nobody runs a program that another has sent. */
static char *store_name(const ch_host *host)
{
    struct utsname machine = {0};
    (void)uname(&machine);
    CH_AUTO char *user = ch_format("%s %u %s", machine.nodename, getuid(), host->paths->cache);
    CH_AUTO char *digest = ch_digest(user, strlen(user));
    return ch_format("copilot_here-store-%.12s", digest);
}

/* A plain run's volume has no name, so the engine removes it together with its container. */
static int start_holder(const ch_host *host, const ch_plan *plan, const struct record *record,
                        const ch_volume *volume, ch_error *err)
{
    const ch_place *place = host->place(plan);
    CH_AUTO char *store = store_name(host);
    CH_AUTO char *seconds = ch_format("%u", volume->keep_seconds);
    CH_AUTO_STRVEC ch_strvec flags = {0};
    ch_strvec_push(&flags, "--detach", "--name", holder_name(host, place),
                   "--workdir=" PEER_VOLUME);
    ch_strvec_pushf(&flags, "--volume=%s%s" PEER_VOLUME, place->lasting ? record->volume : "",
                    place->lasting ? ":" : "");
    ch_strvec_pushf(&flags, "--volume=%s:" PEER_STORE, store);
    return engine_run_peer(host, volume->program, place->folder, ch_strvec_list(&flags),
                           CH_LIST("keep", seconds), err);
}

static int find_paths(const ch_host *host, const ch_place *place, ch_error *err)
{
    struct engine_remote *remote = &((struct engine *)host->state)->remote;
    CH_AUTO_STRBUF ch_strbuf text = {0};
    if (engine_call(
            host,
            CH_LIST("container", "inspect", "--format={{json .Mounts}}", holder_name(host, place)),
            &text, err) < 0)
        return -1;
    ENGINE_JSON cJSON *mounts = cJSON_Parse(text.data);
    remote->volume = remote->store = "";
    for (const cJSON *mount = mounts ? mounts->child : NULL; mount; mount = mount->next) {
        const char *source = host->keep(host, "%s", engine_text(mount, "Source"));
        if (ch_equal(engine_text(mount, "Destination"), PEER_VOLUME))
            remote->volume = source;
        if (ch_equal(engine_text(mount, "Destination"), PEER_STORE))
            remote->store = source;
    }
    return *remote->volume && *remote->store
               ? 0
               : ch_fail(err, "the engine did not report the volume's path");
}

/* A named sandbox stays with the engine that has its files. */
static int choose_record(const ch_host *host, const ch_place *place, struct record *record,
                         ch_error *err)
{
    const char *selector = selector_of(host->state);
    *record = (struct record){host->keep(host, "copilot_here-%s", place->id), selector};
    int found = place->lasting ? read_record(host, place->lasting, record, err) : 1;
    if (found < 0 || (!found && write_record(host, place->lasting, record, err) < 0))
        return -1;
    if (!ch_equal(record->selector, selector))
        return ch_fail(err, "the sandbox %s has its files on another engine; start it with %s",
                       place->name,
                       *record->selector ? record->selector : "this machine's own engine");
    return write_record(host, place->folder, record, err);
}

int engine_open_volume(const ch_host *host, const ch_plan *plan, const ch_volume *volume,
                       ch_error *err)
{
    const struct engine *engine = host->state;
    struct record record;
    if (engine_learn(host, false, err) < 0 ||
        choose_record(host, host->place(plan), &record, err) < 0)
        return -1;
    if (start_holder(host, plan, &record, volume, err) < 0 ||
        find_paths(host, host->place(plan), err) < 0)
        return ch_fail_within(err, "%s cannot make a volume for the files", engine->dialect->title);
    return 0;
}

char *engine_copy_path(const ch_host *host, const ch_mount *mount)
{
    const struct engine_remote *remote = &((const struct engine *)host->state)->remote;
    const char *stored = ch_skip_prefix(mount->in_volume, CH_VOLUME_STORE "/");
    return ch_path_join(stored ? remote->store : remote->volume,
                        stored ? stored : mount->in_volume);
}

int engine_serve_volume(const ch_host *host, const ch_place *place,
                        CH_UNUSED const ch_volume *volume, int fd, int errors, pid_t *pid,
                        ch_error *err)
{
    struct record record;
    int found = read_record(host, place->folder, &record, err);
    if (found <= 0)
        return found < 0 ? -1 : ch_fail(err, "the run has no volume");
    /* The CLI watches its input for the keys that detach, so they must be ones that no file has. */
    CH_AUTO char *random = ch_random_hex(24);
    CH_AUTO_STRBUF ch_strbuf keys = {0};
    ch_strbuf_puts(&keys, "--detach-keys=ctrl-^");
    for (const char *digit = random; *digit; digit++)
        ch_strbuf_printf(&keys, ",%c", *digit);
    CH_CLEANUP(command_free) struct command command = {0};
    ch_process process = process_for(host, &record,
                                     CH_LIST("exec", "--interactive", keys.data,
                                             holder_name(host, place), PEER_PROGRAM, "serve"),
                                     &command);
    process.in = process.out = CH_FD(fd);
    process.err = CH_FD(errors);
    process.own_session = true;
    return ch_spawn(&process, pid, err);
}

int engine_find_volume(const ch_host *host, const ch_place *place, ch_error *err)
{
    struct record record;
    CH_AUTO_STRBUF ch_strbuf running = {0};
    int found = read_record(host, place->folder, &record, err);
    if (found > 0)
        found = call(host, &record,
                     CH_LIST("container", "inspect", "--format={{.State.Running}}",
                             holder_name(host, place)),
                     &running, err);
    return found <= 0 ? found : ch_skip_prefix(ch_strbuf_text(&running), "true") != NULL;
}

int engine_close_volume(const ch_host *host, const ch_place *place, ch_error *err)
{
    const struct engine *engine = host->state;
    struct record record;
    int found = read_record(host, place->folder, &record, err);
    if (found <= 0)
        return found;
    CH_AUTO_STRVEC ch_strvec words = {0};
    ch_strvec_extend(&words, engine->dialect->remove);
    ch_strvec_push(&words, holder_name(host, place));
    if (call(host, &record, ch_strvec_list(&words), NULL, err) < 0)
        return ch_fail_within(err, "cannot remove the container %s", holder_name(host, place));
    return 0;
}

int engine_remove_volume(const ch_host *host, const ch_place *place, CH_UNUSED const char *project,
                         ch_error *err)
{
    struct record record;
    int found = read_record(host, place->lasting, &record, err);
    if (found > 0 &&
        call(host, &record, CH_LIST("volume", "rm", "--force", record.volume), NULL, err) < 0)
        return ch_fail_within(err, "cannot remove the volume %s", record.volume);
    return found < 0 ? -1 : 0;
}
