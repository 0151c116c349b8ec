#include "connection.h"

#include "loop.h"
#include "util/socket.h"
#include "util/tcp.h"

#include <signal.h>

enum {
    CHUNK = 64 << 10
};

static void send_what_fits(struct connection *connection)
{
    ch_strbuf *unsent = &connection->unsent;
    while (unsent->length) {
        ssize_t put = ch_send_with_fd(connection->fd, unsent->data, unsent->length, -1);
        if (put < 0 && ch_would_block())
            return;
        /* A client that has gone shows at the next read. */
        ch_strbuf_consume(unsent, put < 0 ? unsent->length : (size_t)put);
    }
}

/* Reads what has arrived of the next frame. Gives 1 once it is whole, 0, or -1 at the end. */
static int receive_frame(struct connection *connection, struct wire_header *header, int *passed)
{
    ch_strbuf *frame = &connection->received;
    for (;;) {
        *header = (struct wire_header){0};
        if (frame->length >= sizeof *header)
            memcpy(header, frame->data, sizeof *header);
        if (header->length > WIRE_ORDER_LIMIT)
            return -1;
        size_t missing = sizeof *header + header->length - frame->length;
        if (!missing)
            return 1;
        char chunk[CHUNK];
        CH_AUTO_FD int fd = -1;
        ssize_t got =
            ch_receive_with_fd(connection->fd, chunk, missing < CHUNK ? missing : CHUNK, &fd);
        if (got <= 0)
            return got < 0 && ch_would_block() ? 0 : -1;
        ch_strbuf_add(frame, chunk, (size_t)got);
        if (*passed < 0)
            *passed = ch_take_fd(&fd);
    }
}

/* Sends an attaching client two descriptors: the detached command's input, and its log. */
static void send_terminal(const struct connection *connection)
{
    const int passed[] = {connection->job->input, connection->job->log.fd};
    for (uint32_t i = 0; i < CH_COUNT(passed); i++)
        (void)wire_send(connection->fd, &(struct wire_header){WIRE_STREAM, 0, i}, NULL, passed[i]);
}

static void take_request(struct connection *connection, enum protocol_type type, const char *text)
{
    ch_error err;
    CH_AUTO_JSON cJSON *body = cJSON_Parse(text);
    CH_AUTO_JSON cJSON *result = NULL;
    bool failed = connection->serve(connection, type, body, &result, &err) < 0;
    protocol_add_answer(&connection->unsent, result, failed ? &err : NULL);
    send_what_fits(connection);
    if (type == PROTOCOL_ATTACH && !failed)
        send_terminal(connection);
}

static int read_from_client(CH_UNUSED const ch_host *host, CH_UNUSED int fd, void *data,
                            CH_UNUSED ch_error *err)
{
    struct connection *connection = data;
    struct wire_header header;
    CH_AUTO_FD int passed = -1;
    int whole = receive_frame(connection, &header, &passed);
    if (whole == 0)
        return 0;
    CH_AUTO char *frame = ch_strbuf_take(&connection->received);
    if (whole < 0) {
        connection_close(connection);
    } else if (header.type == WIRE_STREAM && header.number < CH_COUNT(connection->sockets)) {
        ch_close(&connection->sockets[header.number]);
        connection->sockets[header.number] = ch_take_fd(&passed);
    } else if (header.type == WIRE_SIGNAL && connection->job) {
        job_signal(connection->job, wire_to_signal(header.number));
    } else if (header.type == WIRE_RESIZE && connection->terminal_relay) {
        if (*connection->terminal_relay > 0)
            (void)kill(*connection->terminal_relay, SIGWINCH);
    } else if (header.type == WIRE_RESIZE && connection->job) {
        job_resize(connection->job, header.number);
    } else if (header.type == PROTOCOL_SEEN) {
        connection->unanswered = false;
    } else if (header.type >= PROTOCOL_DESCRIBE) {
        take_request(connection, header.type, frame + sizeof header);
    }
    return 0;
}

void connection_open(struct connection *connection, int fd, connection_server *serve)
{
    *connection = (struct connection){.fd = fd, .serve = serve, .sockets = {-1, -1, -1}};
    loop_watch(NULL, fd, read_from_client, connection);
}

void connection_close(struct connection *connection)
{
    if (connection->fd >= 0)
        loop_watch(NULL, connection->fd, NULL, NULL);
    ch_close(&connection->fd);
    ch_strbuf_free(&connection->received);
    ch_strbuf_free(&connection->unsent);
    for (size_t i = 0; i < CH_COUNT(connection->sockets); i++)
        ch_close(&connection->sockets[i]);
}

int connection_start_job(struct connection *connection, struct link *link,
                         struct link_command *command, const cJSON *body, const char *log_path,
                         ch_error *err)
{
    if (connection->job)
        return ch_fail(err, "this client already has a command");
    for (size_t i = 0; i < CH_COUNT(connection->sockets); i++)
        command->sockets[i] = ch_take_fd(&connection->sockets[i]);
    command->terminal = protocol_flag(body, "terminal");
    command->size = (uint32_t)protocol_number(body, "size");
    return job_start(link, command, protocol_number(body, "time_limit"), log_path, &connection->job,
                     err);
}

void connection_report(struct connection *connection)
{
    send_what_fits(connection);
    struct job *job = connection->job;
    if (!job || connection->fd < 0 || connection->unanswered)
        return;
    if (job->stopped)
        protocol_tell(connection->fd, WIRE_STOPPED, 0);
    else if (job->log.header.total != connection->reported_total)
        protocol_tell(connection->fd, PROTOCOL_OUTPUT, 0);
    else
        return;
    connection->unanswered = true;
    connection->reported_total = job->log.header.total;
    job->stopped = false;
}
