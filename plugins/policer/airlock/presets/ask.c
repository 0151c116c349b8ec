/* Asks a package manager for the user's registries, and a registry for its download host. */
#include "presets.h"

#include "common/image/default.h"
#include "common/store/side.h"
#include "util/digest.h"
#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/spawn.h"
#include "util/text.h"

#include <strings.h>
#include <time.h>

#define NO_CLIENT "no client"
#define PROBE_CACHE "download-hosts-1" /* the number is the format's version */

enum {
    SCRIPT_LIMIT = 64 << 10,
    ASK_SECONDS = 120,
    PROBE_SECONDS = 60,
    PROBE_CACHE_SECONDS = 24 * 60 * 60,
};

extern char **environ; /* NOLINT(readability-redundant-declaration): macOS declares none */

static int read_script(const ch_host *host, const preset *item, ch_strbuf *script, ch_error *err)
{
    CH_EACH_STRING (name, CH_LIST("common", item->name)) {
        CH_AUTO char *path = ch_format("%s/presets/%s.sh", host->paths->data, name);
        CH_AUTO_STRBUF ch_strbuf part = {0};
        if (ch_read_file(path, SCRIPT_LIMIT, &part, err) <= 0)
            return ch_fail(err, "cannot read %s; install copilot_here again", path);
        ch_strbuf_puts(script, ch_strbuf_text(&part));
    }
    return 0;
}

/* These give 1 if a client answered, 0 if there is none, or -1. */

static int take_answer(ch_strbuf *given, ch_strbuf *answer)
{
    if (ch_equal(ch_strbuf_text(given), NO_CLIENT "\n"))
        return 0;
    ch_strbuf_puts(answer, ch_strbuf_text(given));
    return 1;
}

/* Runs the script on the host, in an empty folder. Package managers also read settings from parent
 * folders, so the folder is in a place that no sandbox can write to. */
static int ask_host(const ch_host *host, const char *script, ch_strbuf *answer, ch_error *err)
{
    CH_AUTO char *name = ch_random_hex(12);
    CH_AUTO char *folder = ch_format("%s/preset-%s", host->paths->state, name);
    CH_AUTO_STRBUF ch_strbuf given = {0};
    if (ch_make_folders(folder, 0700, err) < 0)
        return -1;
    ch_process process = {.argv = CH_LIST("/bin/sh", "-c", script), .folder = folder, .tied = true};
    int code = ch_run(&process, ASK_SECONDS, &given, err);
    (void)ch_remove_tree(folder, &(ch_error){0});
    return code == 0 ? take_answer(&given, answer) : -1;
}

static int pass_user_settings(const ch_host *host, ch_plan *plan, const preset *item, ch_error *err)
{
    CH_EACH_STRING (file, item->user_files) {
        CH_AUTO char *source = ch_path_join(host->paths->home, file);
        CH_AUTO char *target = ch_path_join(CH_SANDBOX_HOME, file);
        if (access(source, R_OK) == 0 &&
            CH_ADD(host, plan, err, ch_mount, .source = source, .target = target) < 0)
            return -1;
    }
    for (char **variable = environ; *variable; variable++) {
        CH_AUTO char *name = ch_copy_n(*variable, strcspn(*variable, "="));
        CH_EACH_STRING (start, item->user_variables)
            if (strncasecmp(name, start, strlen(start)) == 0 &&
                CH_ADD(host, plan, err, ch_variable, .name = name, .value = getenv(name),
                       .sensitive = true) < 0)
                return -1;
    }
    return 0;
}

/* The user's settings hold credentials, so an image that a project chose does not get them. */
static int ask_image(const ch_host *host, const char *image, bool is_projects, const preset *item,
                     const char *script, ch_strbuf *answer, ch_error *err)
{
    CH_AUTO_STRBUF ch_strbuf given = {0};
    const ch_image_facts *facts;
    if (host->inspect_image(host, image, &facts, &(ch_error){0}) < 0 || !facts->id)
        return 0;
    CH_AUTO char *in_folder = ch_format("mkdir ask && cd ask || exit\n%s", script);
    ch_plan *plan;
    if (side_plan(host, image, CH_LIST("sh", "-c", in_folder), &plan, err) < 0 ||
        (!is_projects && pass_user_settings(host, plan, item, err) < 0) ||
        side_run(host, plan, false, &given, err) < 0)
        return ch_fail_within(err, "in the image %s", image);
    return take_answer(&given, answer);
}

int preset_ask(const ch_host *host, const presets *chosen, const preset *item,
               preset_answers *answers, ch_error *err)
{
    CH_AUTO_STRBUF ch_strbuf script = {0};
    ch_strbuf *answer = &answers->from_user;
    if (read_script(host, item, &script, err) < 0)
        return -1;
    int asked = ask_host(host, script.data, answer, err);
    /* The image is asked if the host has no client. For apt it is always asked too, since apt's
     * sources differ from one system to the next. */
    if (chosen->image && (!asked || (asked > 0 && ch_equal(item->name, "apt")))) {
        int more = ask_image(host, chosen->image, chosen->image_is_projects, item, script.data,
                             chosen->image_is_projects ? &answers->from_project : answer, err);
        asked = more ? more : asked;
    }
    const char *fallback = ch_default_image(host);
    if (!asked && !ch_equal(fallback, chosen->image))
        asked = ask_image(host, fallback, false, item, script.data, answer, err);
    if (!asked)
        return ch_fail(err, "neither this machine nor the image has a client to ask for your "
                            "registry");
    return asked < 0 ? ch_fail_within(err, "its client failed") : 0;
}

void preset_answers_free(preset_answers *answers)
{
    ch_strbuf_free(&answers->from_user);
    ch_strbuf_free(&answers->from_project);
}

void preset_probe(const ch_host *host, const char *words, const char *authorization,
                  ch_strvec *prefixes)
{
    ch_error err;
    struct stat facts;
    CH_AUTO_STRBUF ch_strbuf found = {0};
    CH_AUTO char *key = ch_digest(words, strlen(words));
    CH_AUTO char *cached = ch_format("%s/" PROBE_CACHE "/%s", host->paths->state, key);
    if (stat(cached, &facts) < 0 || time(NULL) - facts.st_mtime > PROBE_CACHE_SECONDS) {
        CH_AUTO_STRVEC ch_strvec argv = {0};
        CH_AUTO char *secret =
            ch_format("PROBE_AUTHORIZATION=%s", authorization ? authorization : "");
        ch_strvec_pushf(&argv, "%s/airlock-probe", host->paths->libexec);
        ch_strvec_split(&argv, words, " ");
        ch_process process = {.argv = ch_strvec_list(&argv), .env = CH_LIST(secret), .tied = true};
        if (ch_run(&process, PROBE_SECONDS, &found, &err) == 0)
            (void)ch_write_file(cached, ch_strbuf_text(&found), 0600, false, &err);
    }
    /* While the registry cannot be reached, an old answer serves. */
    if (!found.length)
        (void)ch_read_file(cached, SCRIPT_LIMIT, &found, &err);
    ch_strvec_split(prefixes, ch_strbuf_text(&found), "\n");
}
