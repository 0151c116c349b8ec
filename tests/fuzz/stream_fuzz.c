/* The host's end of the stream, against a sandbox that sends anything. */
#include "../../core/link/relay.h"

#include "util/socket.h"

#include <assert.h>
#include <signal.h>

enum {
    INPUT_LIMIT = 64 << 10, /* fits in a socket's buffer */
    CALL_LIMIT = 64,
    SHORT_FRAME = 4,
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static int services[CALL_LIMIT];
static size_t service_count;

static void make_pair(int ends[2])
{
    ch_error err;
    if (ch_socket_pair(SOCK_STREAM, ends, &err) < 0 || ch_set_blocking(ends[0], false) < 0 ||
        ch_set_blocking(ends[1], false) < 0)
        abort();
}

/* Gate 0 is shut, 1 never reads, 2 answers and half-closes, and 3 hangs up. */
static int call_gate(uint32_t gate)
{
    int ends[2];
    if (gate == 0 || gate > 3 || service_count == CALL_LIMIT)
        return -1;
    make_pair(ends);
    (void)setsockopt(ends[0], SOL_SOCKET, SO_SNDBUF, &(int){1}, sizeof(int));
    if (gate == 2 && write(ends[1], "answer", 6) == 6)
        (void)shutdown(ends[1], SHUT_WR);
    if (gate == 3)
        ch_close(&ends[1]);
    services[service_count++] = ends[1];
    return ends[0];
}

/* Random bytes seldom make a frame, so half of all inputs are read as four bytes for each. */
static void expand(const uint8_t *data, size_t size, ch_strbuf *stream)
{
    static const char filler[UINT8_MAX << 6];
    for (; size >= SHORT_FRAME && stream->length < INPUT_LIMIT;
         data += SHORT_FRAME, size -= SHORT_FRAME) {
        struct wire_header header = {data[0] % (WIRE_CLOSE + 2), data[1] % 8,
                                     (uint32_t)(data[2] % 4) << (data[2] / 8)};
        header.length = header.type == WIRE_DATA ? (uint32_t)data[3] << 6 : 0;
        ch_strbuf_add(stream, &header, sizeof header);
        ch_strbuf_add(stream, filler, header.length);
    }
}

/* Whatever came, the launcher hears only whole headers of the kinds that it expects. */
static void check_launcher(int launcher)
{
    struct wire_header header;
    for (ssize_t got; (got = read(launcher, &header, sizeof header)) > 0;) {
        assert(got == sizeof header && header.length == 0);
        assert(header.type >= WIRE_HELLO && header.type <= WIRE_BROKEN);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int launcher[2], stream[2];
    CH_AUTO_STRBUF ch_strbuf input = {0};
    if (size == 0)
        return 0;
    (void)signal(SIGPIPE, SIG_IGN);
    if (data[0] % 2)
        expand(data + 1, size - 1, &input);
    else
        ch_strbuf_add(&input, data + 1, size - 1);
    make_pair(launcher);
    make_pair(stream);
    (void)!write(stream[1], ch_strbuf_text(&input), input.length);
    (void)shutdown(stream[1], SHUT_WR);

    relay_run(launcher[0], stream[0], stream[0], call_gate);
    check_launcher(launcher[1]);

    while (service_count)
        ch_close(&services[--service_count]);
    for (int i = 0; i < 2; i++) {
        ch_close(&launcher[i]);
        ch_close(&stream[i]);
    }
    return 0;
}
