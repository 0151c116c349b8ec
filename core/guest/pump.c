#include "pump.h"

#include "util/tcp.h"

struct pollfd pump_wait(const struct pump *pump)
{
    return pump_is_empty(pump) ? (struct pollfd){.fd = pump->from, .events = POLLIN}
                               : (struct pollfd){.fd = pump->to, .events = POLLOUT};
}

static enum pump_event fill(struct pump *pump)
{
    ssize_t got = read(pump->from, pump->bytes, sizeof pump->bytes);
    if (got <= 0)
        return got < 0 && ch_would_block() ? PUMP_WAITING : PUMP_ENDED;
    pump->start = 0;
    pump->end = (size_t)got;
    return PUMP_READ;
}

static enum pump_event flush(struct pump *pump)
{
    size_t length = pump->end - pump->start;
    if (pump->write_limit && length > pump->write_limit)
        length = pump->write_limit;
    ssize_t put = write(pump->to, pump->bytes + pump->start, length);
    if (put < 0 && !ch_would_block()) {
        pump->start = pump->end;
        return PUMP_REFUSED;
    }
    pump->start += put > 0 ? (size_t)put : 0;
    return PUMP_WAITING;
}

enum pump_event pump_step(struct pump *pump)
{
    return pump_is_empty(pump) ? fill(pump) : flush(pump);
}
