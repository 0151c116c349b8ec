/* A confined child keeps what it was allowed, and loses the rest. */
#include "util/confine.h"
#include "util/file.h"
#include "util/spawn.h"

#include <setjmp.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <cmocka.h>

static bool opens(const char *path, int flags)
{
    CH_AUTO_FD int fd = open(path, flags, 0600);
    return fd >= 0;
}

/* Gives the number of the first thing that is not as it should be. */
static int try_confined(bool network)
{
    ch_error err;
    bool has_landlock = syscall(SYS_landlock_create_ruleset, NULL, 0, 1) > 0;
    if (ch_confine(&(ch_confinement){CH_LIST("read", "missing"), CH_LIST("write"), network}, &err) <
        0)
        return 100;
    const bool facts[] = {
        opens("read", O_RDONLY),
        opens("write/new", O_WRONLY | O_CREAT),
        opens("other", O_RDONLY) == !has_landlock,
        opens("read/new", O_WRONLY | O_CREAT) == !has_landlock,
        socket(AF_UNIX, SOCK_STREAM, 0) >= 0,
        (socket(AF_INET, SOCK_STREAM, 0) >= 0) == network,
        execl("/bin/false", "false", NULL) < 0 && errno == EPERM,
    };
    for (size_t i = 0; i < CH_COUNT(facts); i++)
        if (!facts[i])
            return 10 + (int)i;
    return 0;
}

static void only_the_named_files_and_no_program_can_be_used(CH_UNUSED void **state)
{
    ch_error err;
    char folder[] = "/tmp/confine-XXXXXX";
    assert_non_null(mkdtemp(folder));
    assert_int_equal(chdir(folder), 0);
    CH_EACH_STRING (name, CH_LIST("read", "write", "other"))
        assert_int_equal(mkdir(name, 0700), 0);
    for (int network = 0; network <= 1; network++) {
        pid_t child = fork();
        if (child == 0)
            _exit(try_confined(network));
        assert_int_equal(ch_wait(child), 0);
    }
    assert_int_equal(ch_remove_tree(folder, &err), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_named_files_and_no_program_can_be_used),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
