#include "common/store/platform.h"

#include "common/store/side.h"
#include "common/store/store.h"
#include "util/digest.h"
#include "util/file.h"
#include "util/path.h"
#include "util/spawn.h"
#include "util/text.h"

#ifdef __GLIBC__
#define HOST_PLATFORM HOST_ARCH "-glibc"
#else
#define HOST_PLATFORM HOST_ARCH "-musl"
#endif

#define GLIBC_LOADERS "/lib64/ld-linux-x86-64.so.2", "/lib/ld-linux-aarch64.so.1"
#define GLIBC_CACHE "/etc/ld.so.cache"
#define MUSL_LOADERS "/lib/ld-musl-x86_64.so.1", "/lib/ld-musl-aarch64.so.1"
#define SEPARATOR "\036" /* the ASCII record separator, which valid JSON never contains */

enum {
    REPORT_LIMIT = 8 << 20
};

const platform_names platforms[PLATFORM_COUNT] = {
    [PLATFORM_AMD64_GLIBC] = {"amd64-glibc", "x64", "glibc"},
    [PLATFORM_AMD64_MUSL] = {"amd64-musl", "x64", "musl"},
    [PLATFORM_ARM64_GLIBC] = {"arm64-glibc", "arm64", "glibc"},
    [PLATFORM_ARM64_MUSL] = {"arm64-musl", "arm64", "musl"},
};

static platform_id find_platform(const char *name)
{
    platform_id id = 0;
    while (id < PLATFORM_COUNT && !ch_equal(platforms[id].name, name))
        id++;
    return id;
}

platform_id platform_of_host(void)
{
    return find_platform(HOST_PLATFORM);
}

static bool has_any(const ch_strvec *found, const char *const *paths)
{
    CH_EACH_STRING (path, paths)
        if (ch_list_has(ch_strvec_list(found), path))
            return true;
    return false;
}

/* A glibc or musl system may have the other's loader installed too. If both are there, ld.so.cache
 * decides, since only a glibc system has it. */
static const char *library_of(const ch_strvec *found)
{
    bool glibc = has_any(found, CH_LIST(GLIBC_LOADERS)),
         musl = has_any(found, CH_LIST(MUSL_LOADERS));
    if (glibc && (!musl || has_any(found, CH_LIST(GLIBC_CACHE))))
        return "-glibc";
    return musl ? "-musl" : " with neither glibc nor musl";
}

static int run_in(const ch_host *host, const char *image, const char *const *argv,
                  ch_strbuf *output, ch_error *err)
{
    ch_plan *plan;
    if (side_plan(host, image, argv, &plan, err) < 0 ||
        side_run(host, plan, false, output, err) < 0)
        return ch_fail_within(err, "cannot look inside %s", image);
    return 0;
}

/* Probes the image. The report has a line for each program or path that was found, and then the
 * text of each JSON file in `folder`, each after a SEPARATOR. */
static int make_report(const ch_host *host, const char *image, const char *const *programs,
                       const char *folder, ch_strbuf *report, ch_error *err)
{
    static const char print_each[] =
        "for f in \"$0\"/*.json; do if [ -f \"$f\" ]; then printf '" SEPARATOR
        "'; cat \"$f\"; fi; done";
    CH_AUTO_STRVEC ch_strvec argv = {0};
    ch_strvec_push(&argv, CH_SANDBOX_GUEST, "probe", GLIBC_LOADERS, GLIBC_CACHE, MUSL_LOADERS,
                   "sh");
    ch_strvec_extend(&argv, programs);
    ch_strvec_push(&argv, folder);
    if (run_in(host, image, ch_strvec_list(&argv), report, err) < 0)
        return -1;
    CH_AUTO_STRVEC ch_strvec found = {0};
    ch_strvec_split(&found, ch_strbuf_text(report), "\n");
    if (!has_any(&found, CH_LIST(folder)) || !has_any(&found, CH_LIST("sh")))
        return 0;
    return run_in(host, image, CH_LIST("sh", "-c", print_each, folder), report, err);
}

static int probe_image(const ch_host *host, const char *image, const char *const *programs,
                       const char *folder, platform_facts *facts, ch_error *err)
{
    const ch_image_facts *known;
    if (host->inspect_image(host, image, &known, err) < 0)
        return -1;
    if (!known->id)
        return ch_fail(err, "the engine does not have the image %s; pull or build it", image);
    CH_AUTO char *asked = ch_list_join(programs, " ");
    CH_AUTO char *question = ch_format("%s %s %s", known->id, asked, folder ? folder : "");
    CH_AUTO char *digest = ch_digest(question, strlen(question));
    CH_AUTO char *path = ch_format("%s/.images/%s", store_root(host), digest);

    CH_AUTO_STRBUF ch_strbuf report = {0};
    int cached = ch_read_file(path, REPORT_LIMIT, &report, err);
    if (cached < 0 ||
        (!cached && (make_report(host, image, programs, folder, &report, err) < 0 ||
                     ch_write_file(path, ch_strbuf_text(&report), 0600, false, err) < 0)))
        return -1;
    const char *text = ch_strbuf_text(&report);
    CH_AUTO char *found = ch_copy_n(text, strcspn(text, SEPARATOR));
    ch_strvec_split(&facts->found, found, "\n");
    ch_strvec_split(&facts->fragments, text + strlen(found), SEPARATOR);
    facts->name = host->keep(host, "%s%s", known->architecture, library_of(&facts->found));
    return 0;
}

static void probe_host(const ch_host *host, const char *const *programs, platform_facts *facts)
{
    facts->name = HOST_PLATFORM;
    CH_EACH_STRING (program, programs) {
        CH_AUTO char *path = strchr(program, '/') ? NULL : ch_find_program(program);
        /* A path in the user's home does not count, since a sandbox cannot see it. */
        if (path ||
            (program[0] == '/' && ch_exists(program) && !ch_path_below(program, host->paths->home)))
            ch_strvec_push(&facts->found, program);
    }
}

int platform_probe(const ch_host *host, const ch_image *image, const char *const *programs,
                   const char *folder, platform_facts *facts, ch_error *err)
{
    platform_facts_free(facts);
    if (!image)
        probe_host(host, programs, facts);
    else if (probe_image(host, image->reference, programs, folder, facts, err) < 0)
        return -1;
    facts->id = find_platform(facts->name);
    return 0;
}

void platform_facts_free(platform_facts *facts)
{
    ch_strvec_free(&facts->found);
    ch_strvec_free(&facts->fragments);
}
