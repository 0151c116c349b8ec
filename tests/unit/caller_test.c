/* The stream's relay reaches its gates, and no other socket. */
#include "../../core/link/caller.h"
#include "util/file.h"
#include "util/socket.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static void a_gate_can_be_called_and_no_other_socket(CH_UNUSED void **state)
{
    ch_error err;
    char folder[] = "/tmp/caller_test.XXXXXX";
    assert_non_null(mkdtemp(folder));
    assert_int_equal(chdir(folder), 0);
    CH_AUTO_FD int gate = ch_unix_listen("7", &err);
    CH_AUTO_FD int other = ch_unix_listen("other", &err);
    CH_AUTO_FD int before = ch_unix_connect("other", &err);
    assert_true(gate >= 0 && other >= 0 && before >= 0);

    assert_int_equal(caller_start(&err), 0);
    int ends[2];
    assert_int_equal(ch_unix_connect("other", &err), -1);
    assert_int_equal(ch_socket_pair(SOCK_DGRAM, ends, &err), -1);
    assert_int_equal(caller_call(8), -1);
    CH_AUTO_FD int call = caller_call(7);
    assert_int_equal(write(call, "x", 1), 1);
    CH_AUTO_FD int answer = accept(gate, NULL, NULL);
    assert_int_equal(read(answer, &(char){0}, 1), 1);
    assert_int_equal(ch_remove_tree(folder, &err), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_gate_can_be_called_and_no_other_socket)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
