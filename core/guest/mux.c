#include "mux.h"

#include "util/tcp.h"

#include <sys/socket.h>

enum {
    UNSENT_PAUSE = 256 << 10,            /* past this, no socket is read */
    UNSENT_LIMIT = 2 * WIRE_ORDER_LIMIT, /* past this, the peer is not reading: give up */
};

static size_t least(size_t left, size_t right)
{
    return left < right ? left : right;
}

static size_t queued(const struct mux_queue *queue)
{
    return queue->end - queue->start;
}

/* Makes room for that many more bytes, and gives where they go. */
static char *reserve(struct mux_queue *queue, size_t length)
{
    size_t used = queued(queue);
    if (queue->capacity - queue->end >= length)
        return queue->data + queue->end;
    if (queue->capacity < 2 * used + length) {
        queue->capacity = 2 * used + length;
        queue->data = ch_resize(queue->data, queue->capacity, 1);
    }
    memmove(queue->data, queue->data + queue->start, used);
    queue->start = 0;
    queue->end = used;
    return queue->data + used;
}

static void append(struct mux_queue *queue, const void *bytes, size_t length)
{
    if (length)
        memcpy(reserve(queue, length), bytes, length);
    queue->end += length;
}

static void consume(struct mux_queue *queue, size_t length)
{
    queue->start += length;
    if (queue->start == queue->end)
        queue->start = queue->end = 0;
}

static void discard(struct mux_queue *queue)
{
    free(queue->data);
    *queue = (struct mux_queue){0};
}

void mux_send(struct mux *mux, const struct wire_header *header, const void *bytes)
{
    append(&mux->unsent, header, sizeof *header);
    append(&mux->unsent, bytes, header->length);
}

static void tell(struct mux *mux, enum wire_type type, uint32_t id, uint32_t number)
{
    append(&mux->unsent, &(struct wire_header){type, id, number}, sizeof(struct wire_header));
}

static struct mux_channel *find(const struct mux *mux, uint32_t id)
{
    for (size_t i = 0; i < mux->count; i++)
        if (mux->channels[i].id == id)
            return &mux->channels[i];
    return NULL;
}

int mux_add(struct mux *mux, uint32_t id, int fd)
{
    CH_AUTO_FD int owned = fd;
    if (find(mux, id))
        return -1;
    if (fd < 0 || mux->count == MUX_CHANNEL_LIMIT) {
        tell(mux, WIRE_CLOSE, id, 0);
        return 0;
    }
    mux->channels = ch_resize(mux->channels, mux->count + 1, sizeof *mux->channels);
    mux->channels[mux->count++] = (struct mux_channel){
        .id = id, .fd = ch_take_fd(&owned), .credit = MUX_FIRST_WINDOW, .window = MUX_FIRST_WINDOW};
    return 0;
}

/* Once half a window has been delivered, lets the peer send that much again. The window also
 * doubles each time, up to its limit and while MUX_SPARE_WINDOW lasts. */
static void give_credit(struct mux *mux, struct mux_channel *channel)
{
    if (channel->owed < channel->window / 2)
        return;
    uint32_t more = channel->window;
    if (more >= MUX_WIDEST_WINDOW || mux->widened + more > MUX_SPARE_WINDOW)
        more = 0;
    tell(mux, WIRE_CREDIT, channel->id, channel->owed + more);
    mux->widened += more;
    channel->window += more;
    channel->owed = 0;
}

/* Gives how many bytes the socket took. If it has failed, all are dropped and count as taken. */
static size_t deliver(struct mux *mux, struct mux_channel *channel, const char *bytes,
                      size_t length)
{
    ssize_t put = send(channel->fd, bytes, length, MSG_NOSIGNAL);
    if (put < 0) {
        channel->failed = !ch_would_block();
        return channel->failed ? length : 0;
    }
    channel->owed += (uint32_t)put;
    give_credit(mux, channel);
    return (size_t)put;
}

static void write_socket(struct mux *mux, struct mux_channel *channel)
{
    struct mux_queue *queue = &channel->undelivered;
    if (queued(queue))
        consume(queue, deliver(mux, channel, queue->data + queue->start, queued(queue)));
    if (queued(queue))
        return;
    discard(queue);
    if (channel->peer_ended) {
        (void)shutdown(channel->fd, SHUT_WR);
        channel->wrote_all = true;
        tell(mux, WIRE_DELIVERED, channel->id, 0);
    }
}

static void read_socket(struct mux *mux, struct mux_channel *channel)
{
    struct wire_header header = {.type = WIRE_DATA, .id = channel->id};
    size_t most = least(channel->credit, MUX_DATA_LIMIT);
    char *frame = reserve(&mux->unsent, sizeof header + most);
    ssize_t got = read(channel->fd, frame + sizeof header, most);
    if (got > 0) {
        header.length = (uint32_t)got;
        memcpy(frame, &header, sizeof header);
        mux->unsent.end += sizeof header + header.length;
        channel->credit -= header.length;
    } else if (got == 0 || !ch_would_block()) {
        channel->read_all = true;
        channel->failed |= got < 0;
        tell(mux, WIRE_END, channel->id, 0);
    }
}

static int take_data(struct mux *mux, struct mux_channel *channel, const char *bytes, size_t length)
{
    size_t waiting = queued(&channel->undelivered);
    if (channel->peer_ended || waiting + channel->owed + length > channel->window)
        return -1;
    if (channel->failed)
        return 0;
    size_t done = waiting ? 0 : deliver(mux, channel, bytes, length);
    append(&channel->undelivered, bytes + done, length - done);
    return 0;
}

static bool is_about_channel(const struct wire_header *header)
{
    return header->type >= WIRE_DATA && header->type <= WIRE_CLOSE;
}

static int take_frame(struct mux *mux, const struct wire_header *header, const char *bytes)
{
    if (!is_about_channel(header))
        return mux->handler(mux, header, bytes);
    struct mux_channel *channel = find(mux, header->id);
    if (!channel)
        return 0; /* the peer sent it before it saw our WIRE_CLOSE */
    if (header->type == WIRE_DATA)
        return take_data(mux, channel, bytes, header->length);
    if (header->type == WIRE_CREDIT) {
        if (header->number > MUX_WIDEST_WINDOW - channel->credit)
            return -1;
        channel->credit += header->number;
        return 0;
    }
    /* The frame is WIRE_END, WIRE_DELIVERED or WIRE_CLOSE. The last implies the other two. */
    channel->peer_ended |= header->type != WIRE_DELIVERED;
    channel->peer_wrote_all |= header->type != WIRE_END;
    channel->read_all |= header->type == WIRE_CLOSE;
    return 0;
}

static size_t limit_of(const struct mux *mux, const struct wire_header *header)
{
    if (header->type == WIRE_DATA)
        return MUX_DATA_LIMIT;
    return is_about_channel(header) ? 0 : mux->frame_limit;
}

static enum mux_state read_stream(struct mux *mux)
{
    struct mux_queue *queue = &mux->received;
    ssize_t got = read(mux->in, reserve(queue, MUX_DATA_LIMIT), MUX_DATA_LIMIT);
    if (got <= 0)
        return got < 0 && ch_would_block() ? MUX_RUNNING : MUX_ENDED;
    queue->end += (size_t)got;
    for (struct wire_header header; queued(queue) >= sizeof header;) {
        memcpy(&header, queue->data + queue->start, sizeof header);
        if (header.length > limit_of(mux, &header))
            return MUX_BROKEN;
        if (queued(queue) < sizeof header + header.length)
            break;
        if (take_frame(mux, &header, queue->data + queue->start + sizeof header) < 0)
            return MUX_BROKEN;
        consume(queue, sizeof header + header.length);
    }
    return queued(&mux->unsent) > UNSENT_LIMIT ? MUX_BROKEN : MUX_RUNNING;
}

/* After a write error the unsent bytes are dropped. That does not end the mux, so what the peer has
 * already sent is still read. */
static void write_stream(struct mux *mux)
{
    struct mux_queue *queue = &mux->unsent;
    ssize_t put = queued(queue) ? write(mux->out, queue->data + queue->start, queued(queue)) : 0;
    if (put >= 0 || !ch_would_block())
        consume(queue, put >= 0 ? (size_t)put : queued(queue));
}

static bool can_read(const struct mux *mux, const struct mux_channel *channel)
{
    return !channel->read_all && channel->credit && queued(&mux->unsent) < UNSENT_PAUSE;
}

/* The half-close also waits until the socket is writable, because shutdown() would abort a socket
 * that is still connecting. */
static bool must_write(const struct mux_channel *channel)
{
    return !channel->failed && !channel->wrote_all &&
           (queued(&channel->undelivered) || channel->peer_ended);
}

static struct pollfd wait_for(int fd, bool reading, bool writing)
{
    return (struct pollfd){.fd = reading || writing ? fd : -1,
                           .events = (short)((reading ? POLLIN : 0) | (writing ? POLLOUT : 0))};
}

static void release(struct mux *mux, struct mux_channel *channel)
{
    mux->widened -= channel->window - MUX_FIRST_WINDOW;
    ch_close(&channel->fd);
    discard(&channel->undelivered);
}

static void remove_finished(struct mux *mux)
{
    for (size_t i = mux->count; i-- > 0;) {
        struct mux_channel *channel = &mux->channels[i];
        bool done = channel->failed || (channel->wrote_all && channel->peer_wrote_all);
        if (!done || !channel->read_all)
            continue;
        if (channel->failed)
            tell(mux, WIRE_CLOSE, channel->id, 0);
        release(mux, channel);
        *channel = mux->channels[--mux->count];
    }
}

/* The channel that reads first may fill the send queue, so each call starts at the next channel. */
static void serve_channels(struct mux *mux, const struct pollfd *waits)
{
    mux->turn++;
    for (size_t step = 0; step < mux->count; step++) {
        size_t i = (mux->turn + step) % mux->count;
        struct mux_channel *channel = &mux->channels[i];
        if ((waits[i].revents & ~POLLIN) && must_write(channel))
            write_socket(mux, channel);
        if ((waits[i].revents & ~POLLOUT) && can_read(mux, channel))
            read_socket(mux, channel);
    }
}

enum mux_state mux_turn(struct mux *mux, struct pollfd *others, size_t other_count)
{
    size_t total = mux->count + 2 + other_count;
    CH_AUTO struct pollfd *waits = ch_resize(NULL, total, sizeof *waits);
    struct pollfd *stream = waits + mux->count;
    for (size_t i = 0; i < mux->count; i++) {
        const struct mux_channel *channel = &mux->channels[i];
        waits[i] = wait_for(channel->fd, can_read(mux, channel), must_write(channel));
    }
    stream[0] = wait_for(mux->in, true, false);
    stream[1] = wait_for(mux->out, false, queued(&mux->unsent));
    memcpy(stream + 2, others, other_count * sizeof *others);
    if (poll(waits, (nfds_t)total, -1) < 0 && errno != EINTR)
        return MUX_ENDED;
    memcpy(others, stream + 2, other_count * sizeof *others);

    serve_channels(mux, waits);
    enum mux_state state = stream[0].revents ? read_stream(mux) : MUX_RUNNING;
    remove_finished(mux);
    write_stream(mux);
    return state;
}

bool mux_is_drained(const struct mux *mux)
{
    for (size_t i = 0; i < mux->count; i++)
        if (!mux->channels[i].peer_wrote_all)
            return false;
    return queued(&mux->unsent) == 0;
}

void mux_free(struct mux *mux)
{
    while (mux->count)
        release(mux, &mux->channels[--mux->count]);
    free(CH_TAKE(mux->channels));
    discard(&mux->received);
    discard(&mux->unsent);
}
