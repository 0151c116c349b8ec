#include "common/store/npm.h"

#include "common/image/default.h"
#include "common/store/side.h"
#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/spawn.h"
#include "util/text.h"

#include <strings.h>

#define SANDBOX_FOLDER "/work/npm"

extern char **environ; /* NOLINT(readability-redundant-declaration): macOS declares none */

static void build_command(const char *npm, const char *folder, const char *const *arguments,
                          ch_strvec *argv)
{
    ch_strvec_push(argv, npm);
    ch_strvec_extend(argv, arguments);
    ch_strvec_push(argv, "--prefix", folder, "--loglevel=error", "--no-update-notifier");
}

static int run_on_host(const char *npm, const char *folder, const char *const *arguments,
                       ch_strbuf *output, ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec argv = {0};
    build_command(npm, folder, arguments, &argv);
    ch_process process = {.argv = ch_strvec_list(&argv), .folder = folder, .tied = true};
    if (!output)
        process.out = process.err = CH_FD(STDERR_FILENO);
    return ch_run(&process, 0, output, err) == 0 ? 0 : -1;
}

static bool is_npm_variable(const char *name)
{
    return strncasecmp(name, "npm_config_", strlen("npm_config_")) == 0 ||
           ch_list_has_any_case(CH_LIST("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "NPM_TOKEN"),
                                name);
}

static int pass_variables(const ch_host *host, ch_plan *plan, ch_error *err)
{
    for (char **variable = environ; *variable; variable++) {
        CH_AUTO char *name = ch_copy_n(*variable, strcspn(*variable, "="));
        if (is_npm_variable(name) && CH_ADD(host, plan, err, ch_variable, .name = name,
                                            .value = getenv(name), .sensitive = true) < 0)
            return -1;
    }
    return 0;
}

/* Mounts the user's file, if it exists, and sets the variable to its path in the sandbox. */
static int mount_file(const ch_host *host, ch_plan *plan, const char *variable, const char *path,
                      ch_error *err)
{
    if (!path || path[0] != '/' || access(path, R_OK) < 0)
        return 0;
    CH_AUTO char *target = ch_path_join("/work", variable);
    if (CH_ADD(host, plan, err, ch_mount, .source = path, .target = target,
               .access = CH_ACCESS_READ_ONLY) < 0)
        return -1;
    return ch_add_variable(host, plan, variable, target, err);
}

static int pass_settings(const ch_host *host, ch_plan *plan, ch_error *err)
{
    CH_AUTO char *npmrc = ch_path_join(host->paths->home, ".npmrc");
    const char *authorities = ch_getenv("NODE_EXTRA_CA_CERTS");
    if (pass_variables(host, plan, err) < 0 ||
        mount_file(host, plan, "npm_config_userconfig", npmrc, err) < 0 ||
        mount_file(host, plan, "NODE_EXTRA_CA_CERTS",
                   authorities ? authorities : ch_getenv("SSL_CERT_FILE"), err) < 0)
        return -1;
    return ch_add_variable(host, plan, "npm_config_cache", CH_SANDBOX_HOME "/.npm", err);
}

static int run_in_image(const ch_host *host, const char *folder, const char *const *arguments,
                        ch_strbuf *output, ch_error *err)
{
    /* What npm installs is run in every project, so no project may choose this image. */
    const char *image = ch_default_image(host);
    if (side_get_image(host, &(ch_image){.reference = image, .no_pull = ch_pulling_is_off(host)},
                       err) < 0)
        return -1;

    CH_AUTO_STRVEC ch_strvec argv = {0};
    build_command("npm", SANDBOX_FOLDER, arguments, &argv);
    ch_plan *plan;
    if (side_plan(host, image, ch_strvec_list(&argv), &plan, err) < 0 ||
        CH_ADD(host, plan, err, ch_mount, .source = folder, .target = SANDBOX_FOLDER,
               .access = CH_ACCESS_READ_WRITE) < 0 ||
        CH_ADD(host, plan, err, ch_workdir, .path = SANDBOX_FOLDER) < 0 ||
        pass_settings(host, plan, err) < 0)
        return -1;
    /* A side plan starts with no network, and npm needs one. */
    CH_EACH (ch_network, network, host, plan)
        host->remove(plan, &network->entry);
    return side_run(host, plan, !output, output, err);
}

int npm_run(const ch_host *host, const char *folder, const char *const *arguments,
            ch_strbuf *output, ch_error *err)
{
    CH_AUTO char *npm = ch_find_program("npm");
    if (npm && run_on_host(npm, folder, arguments, output, err) < 0)
        return ch_fail_within(err, "npm %s failed", arguments[0]);
    if (!npm && run_in_image(host, folder, arguments, output, err) < 0)
        return ch_fail_within(err, "npm is not installed, and npm in the default image failed");
    return 0;
}
