/*
 * The sandbox's `sudo`. It takes the usual options and runs a command that seems to be root, or
 * another user. The command can change the image's files because those belong to the user.
 * It keeps the environment, since that holds the proxy settings.
 */
#include "../share.h"
#include "calls.h"
#include "tracer.h"
#include "util/file.h"
#include "util/text.h"

#include <getopt.h>
#include <grp.h>
#include <pwd.h>

#define USAGE "usage: sudo [-EHins] [-u USER] [-g GROUP] [-D FOLDER] [NAME=VALUE]... COMMAND"

struct request {
    const char *user, *group, *folder;
    bool shell, login, keep_home, only_check;
};

struct account {
    const char *name, *home, *shell;
    uid_t uid;
    gid_t gid;
};

static int read_options(int argc, char **argv, struct request *request, ch_error *err)
{
    static const struct option options[] = {{"user", required_argument, NULL, 'u'},
                                            {"group", required_argument, NULL, 'g'},
                                            {"chdir", required_argument, NULL, 'D'},
                                            {"preserve-env", optional_argument, NULL, 'E'},
                                            {"set-home", no_argument, NULL, 'H'},
                                            {"login", no_argument, NULL, 'i'},
                                            {"shell", no_argument, NULL, 's'},
                                            {"non-interactive", no_argument, NULL, 'n'},
                                            {"stdin", no_argument, NULL, 'S'},
                                            {"validate", no_argument, NULL, 'v'},
                                            {0}};
    for (int option;
         (option = getopt_long(argc, argv, "+u:g:D:p:AEHKSiklnsv", options, NULL)) >= 0;) {
        if (option == '?')
            return ch_fail(err, USAGE);
        request->user = option == 'u' ? optarg : request->user;
        request->group = option == 'g' ? optarg : request->group;
        request->folder = option == 'D' ? optarg : request->folder;
        /* -E without a list of variables keeps HOME, and a later -H undoes that. */
        request->keep_home = option != 'H' && (request->keep_home || (option == 'E' && !optarg));
        request->login |= option == 'i';
        request->shell |= option == 's';
        /* -l runs nothing, and neither do -K, -k and -v as the last argument. */
        request->only_check |= option == 'l' || (optind == argc && strchr("Kkv", option));
    }
    return 0;
}

/* "#33" names an account by its number. */
static bool is_named(const char *wanted, const char *name, uint64_t id)
{
    uint64_t number;
    return ch_equal(wanted, name) ||
           (*wanted == '#' && ch_parse_number(wanted + 1, UINT32_MAX, &number) && number == id);
}

/* A static program cannot use the image's name services, so these two read the files. */
static int find_user(const char *wanted, struct account *account, ch_error *err)
{
    FILE *file = fopen("/etc/passwd", "re");
    const struct passwd *user = NULL;
    while (file && (user = fgetpwent(file)) && !is_named(wanted, user->pw_name, user->pw_uid))
        continue;
    if (user)
        *account = (struct account){user->pw_name, user->pw_dir, user->pw_shell, user->pw_uid,
                                    user->pw_gid};
    if (file)
        (void)fclose(file);
    return user || ch_equal(wanted, "root") ? 0 : ch_fail(err, "unknown user %s", wanted);
}

static int join_groups(const char *wanted, struct account *account, ch_error *err)
{
    gid_t groups[GROUP_LIMIT] = {account->gid};
    size_t count = 1;
    bool found = !wanted;
    FILE *file = fopen("/etc/group", "re");
    for (const struct group *group; file && (group = fgetgrent(file));) {
        if (count < GROUP_LIMIT && ch_list_has((const char *const *)group->gr_mem, account->name))
            groups[count++] = group->gr_gid;
        if (!found && is_named(wanted, group->gr_name, group->gr_gid)) {
            account->gid = group->gr_gid;
            found = true;
        }
    }
    if (file)
        (void)fclose(file);
    if (!found)
        return ch_fail(err, "unknown group %s", wanted);
    return setgroups(count, groups) < 0 ? ch_fail_errno(err, "cannot set the groups") : 0;
}

static void set_number(const char *name, unsigned long number)
{
    CH_AUTO char *text = ch_format("%lu", number);
    (void)setenv(name, text, 1);
}

static void set_environment(const struct request *request, const struct account *account)
{
    const char *path = ch_getenv("PATH");
    CH_AUTO char *wider =
        ch_format("%s%s/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
                  path ? path : "", path ? ":" : "");
    (void)setenv("PATH", wider, 1);
    (void)setenv("SUDO_USER", ch_getenv("USER") ? ch_getenv("USER") : "", 1);
    set_number("SUDO_UID", getuid());
    set_number("SUDO_GID", getgid());
    (void)setenv("USER", account->name, 1);
    (void)setenv("LOGNAME", account->name, 1);
    if (!request->keep_home)
        (void)setenv("HOME", account->home, 1);
}

/* A real root ignores modes. Some images rely on that, with a /usr/bin that nobody may write to. */
static void make_image_writable(void)
{
    CH_AUTO_STRVEC ch_strvec paths = {0};
    read_shared_list(SUDO_READ_ONLY, &paths);
    CH_EACH_STRING (path, ch_strvec_list(&paths)) {
        struct stat status;
        if (lstat(path, &status) == 0 && !(status.st_mode & S_IWUSR))
            (void)chmod(path, (status.st_mode & 07777) | S_IWUSR);
    }
    (void)mkdir("/run/lock", 0777);
}

static int execute(const struct request *request, const struct account *account, char **words,
                   ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec argv = {0};
    for (; *words && strchr(*words, '=') && **words != '/'; words++)
        (void)putenv(*words);
    if (request->login || request->shell) {
        const char *own = request->login ? NULL : ch_getenv("SHELL");
        ch_strvec_push(&argv, own ? own : account->shell, request->login ? "-l" : NULL);
        /* The list ends at the first NULL, so this adds nothing if there is no command. */
        ch_strvec_push(&argv, *words ? "-c" : NULL, "\"$@\"", "sudo");
    }
    ch_strvec_extend(&argv, (const char *const *)words);
    if (!argv.count)
        return ch_fail(err, USAGE);
    const char *folder = request->folder ? request->folder : request->login ? account->home : NULL;
    if (folder && chdir(folder) < 0 && request->folder)
        return ch_fail_errno(err, "cannot change to %s", folder);
    execvp(argv.items[0], argv.items);
    if (errno == ENOENT)
        return ch_fail(err, "%s: command not found", argv.items[0]);
    return ch_fail_errno(err, "cannot run %s", argv.items[0]);
}

static int run(int argc, char **argv, ch_error *err)
{
    struct request request = {.user = "root"};
    struct account account = {.name = "root", .home = "/root", .shell = "/bin/sh"};
    if (read_options(argc, argv, &request, err) < 0 || find_user(request.user, &account, err) < 0)
        return -1;
    if (request.only_check)
        return 0;
    set_environment(&request, &account);
    make_image_writable();
    if (pretend_to_be_root(err) < 0 || join_groups(request.group, &account, err) < 0)
        return -1;
    if (setgid(account.gid) < 0 || setuid(account.uid) < 0)
        return ch_fail_errno(err, "cannot become %s", account.name);
    return execute(&request, &account, argv + optind, err);
}

int main(int argc, char **argv)
{
    ch_error err;
    if (run(argc, argv, &err) == 0)
        return EXIT_SUCCESS;
    (void)fprintf(stderr, "sudo: %s\n", err.message);
    return EXIT_FAILURE;
}
