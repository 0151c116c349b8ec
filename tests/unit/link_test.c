/* The launcher's side of the link, and its end of the stream, against a guest that misbehaves. */
#include "../../core/link/link.h"
#include "../../core/link/relay.h"

#include "util/file.h"
#include "util/path.h"
#include "util/socket.h"
#include "util/tcp.h"

#include <netinet/in.h>
#include <setjmp.h>

#include <cmocka.h>

struct rig {
    char folder[32];
    ch_place place;
    struct link *link;
    int guest;
    ch_error err;
};

static void say(int fd, struct wire_header header, int passed)
{
    assert_int_equal(ch_send_with_fd(fd, &header, sizeof header, passed), sizeof header);
}

static int call(struct rig *rig)
{
    CH_AUTO char *path = ch_path_join(rig->folder, WIRE_SOCKET);
    return ch_unix_connect(path, &rig->err);
}

static int set_up(void **state)
{
    struct rig *rig = *state = ch_alloc(sizeof *rig);
    *rig = (struct rig){.folder = "/tmp/link_test.XXXXXX"};
    assert_non_null(mkdtemp(rig->folder));
    rig->place = (ch_place){"id", rig->folder, rig->folder, rig->folder};
    struct link_setup setup = {.place = &rig->place, .libexec = "core/guest"};
    assert_int_equal(link_open(&setup, &rig->link, &rig->err), 0);
    rig->guest = call(rig);
    say(rig->guest, (struct wire_header){WIRE_HELLO, 0, WIRE_MAGIC}, -1);
    enum link_state link_state;
    assert_int_equal(link_receive(rig->link, &link_state, &rig->err), 0);
    assert_int_equal(link_state, LINK_UP);
    return 0;
}

static int tear_down(void **state)
{
    CH_AUTO struct rig *rig = *state;
    link_close(rig->link);
    ch_close(&rig->guest);
    return ch_remove_tree(rig->folder, &rig->err);
}

static uint32_t port_of(int fd)
{
    struct sockaddr_in name = {0};
    assert_int_equal(getsockname(fd, (struct sockaddr *)&name, &(socklen_t){sizeof name}), 0);
    return ntohs(name.sin_port);
}

static bool takes_as_gate(struct rig *rig, uint32_t port, int passed)
{
    CH_AUTO_FD int fd = -1;
    say(rig->guest, (struct wire_header){WIRE_ANSWER, port}, passed);
    return link_listen(rig->link, &(ch_gate){.port = port}, &fd, &rig->err) == 0;
}

static void only_a_listener_at_the_ordered_port_passes_as_a_gate(void **state)
{
    CH_AUTO_FD int listener = ch_tcp_listen(0);
    CH_AUTO_FD int elsewhere = ch_tcp_listen(0);
    uint32_t port = port_of(listener);
    CH_AUTO_FD int connection = ch_tcp_dial(NULL, (uint16_t)port);
    CH_AUTO_FD int folder = open("/", O_RDONLY | O_CLOEXEC);
    const int wrong[] = {-1, folder, connection, elsewhere};
    for (size_t i = 0; i < CH_COUNT(wrong); i++)
        assert_false(takes_as_gate(*state, port, wrong[i]));
    assert_true(takes_as_gate(*state, port, listener));
}

static void nobody_can_call_after_the_guest(void **state)
{
    assert_int_equal(call(*state), -1);
}

static void a_guest_that_gives_an_order_is_cut_off(void **state)
{
    struct rig *rig = *state;
    enum link_state link_state;
    say(rig->guest, (struct wire_header){WIRE_DIAL, 1, 22}, -1);
    assert_int_equal(link_receive(rig->link, &link_state, &rig->err), -1);
    assert_int_equal(link_state, LINK_CLOSED);
    assert_int_equal(read(rig->guest, &(char){0}, 1), 0);
}

static int service = -1;

static int call_service(CH_UNUSED uint32_t gate)
{
    int ends[2];
    assert_int_equal(ch_socket_pair(SOCK_STREAM, ends, &(ch_error){0}), 0);
    ch_close(&service);
    service = ends[1];
    return ends[0];
}

/* How the host's relay takes this frame on a stream that has opened channel 1. */
static enum mux_state verdict_on(struct wire_header frame)
{
    static const char zeros[MUX_DATA_LIMIT + 1];
    int launcher[2];
    FILE *stream = tmpfile();
    CH_AUTO_FD int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    assert_non_null(stream);
    assert_int_equal(ch_socket_pair(SOCK_STREAM, launcher, &(ch_error){0}), 0);
    const struct wire_header frames[] = {{WIRE_OPEN, 1, 80}, frame};
    assert_int_equal(ch_write_all(fileno(stream), frames, sizeof frames), 0);
    assert_int_equal(ch_write_all(fileno(stream), zeros, frame.length), 0);
    assert_int_equal(lseek(fileno(stream), 0, SEEK_SET), 0);
    enum mux_state state = relay_run(launcher[0], fileno(stream), nowhere, call_service);
    (void)fclose(stream);
    ch_close(&launcher[0]);
    ch_close(&launcher[1]);
    return state;
}

static void a_stream_breaks_at_a_frame_that_is_not_allowed(CH_UNUSED void **state)
{
    static const struct wire_header refused[] = {
        {WIRE_DATA, 1, 0, MUX_FIRST_WINDOW + 1},
        {WIRE_DATA, 3, 0, MUX_DATA_LIMIT + 1},
        {WIRE_CREDIT, 1, UINT32_MAX},
        {WIRE_OPEN, 1, 80},
        {WIRE_OPEN, 2, 80},
        {WIRE_DIAL, 3, 22},
        {WIRE_ANSWER, 0, 0, 1},
        {WIRE_CLOSE + 1},
    };
    for (size_t i = 0; i < CH_COUNT(refused); i++)
        assert_int_equal(verdict_on(refused[i]), MUX_BROKEN);

    char received[100];
    assert_int_equal(verdict_on((struct wire_header){WIRE_DATA, 1, 0, 50}), MUX_ENDED);
    assert_int_equal(read(service, received, sizeof received), 50);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(only_a_listener_at_the_ordered_port_passes_as_a_gate,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(nobody_can_call_after_the_guest, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_guest_that_gives_an_order_is_cut_off, set_up, tear_down),
        cmocka_unit_test(a_stream_breaks_at_a_frame_that_is_not_allowed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
