#include "common/http/fetch.h"

#include "common/http/reader.h"
#include "common/http/stream.h"
#include "util/socket.h"

typedef struct fetch {
    http_stream *stream;
    http_reader *reader;
    struct event *timer;
    char *method;
    char *failure; /* reported when the timer fires */
    http_message response;
    size_t limit;
    http_fetched *then;
    void *data;
} fetch;

static void finish(fetch *job, const char *failure)
{
    job->response.held = true;
    job->then(failure ? NULL : &job->response, failure, job->data);
    http_stream_close(&job->stream);
    http_reader_free(job->reader);
    http_message_free(&job->response);
    event_free(job->timer);
    free(job->method);
    free(job->failure);
    free(job);
}

static void on_timer(CH_UNUSED evutil_socket_t fd, CH_UNUSED short what, void *data)
{
    fetch *job = data;
    finish(job, job->failure ? job->failure : "the server did not answer in time");
}

static void collect(void *data, const char *bytes, size_t length)
{
    ch_strbuf_add(data, bytes, length);
}

static void run(void *data)
{
    fetch *job = data;
    http_stream *stream = job->stream;
    (void)http_stream_flush(stream);
    (void)http_stream_read(stream);
    http_progress progress = HTTP_COMPLETE;
    if (!job->response.status)
        progress = http_read_head(job->reader, &stream->in, job->method, &job->response);
    if (progress == HTTP_COMPLETE)
        progress =
            http_read_body(job->reader, &stream->in, stream->ended, collect, &job->response.body);

    if (job->response.body.length > job->limit)
        finish(job, "the answer is too large");
    else if (progress != HTTP_INCOMPLETE)
        finish(job, progress == HTTP_COMPLETE ? NULL : http_reader_fault(job->reader));
    else if (stream->ended)
        finish(job, "the server closed the connection");
    else
        http_stream_wait(stream, true);
}

static void send_request(http_stream *stream, const http_fetch_request *request)
{
    http_message message = {.method = ch_copy(request->method),
                            .target = ch_copy(request->target),
                            .closes_connection = true,
                            .held = true};
    http_add_header(&message, "Host", "localhost");
    if (request->json) {
        http_add_header(&message, "Content-Type", "application/json");
        ch_strbuf_puts(&message.body, request->json);
    }
    http_write_message(&message, &stream->out);
    http_message_free(&message);
    (void)http_stream_flush(stream);
    http_stream_wait(stream, true);
}

void http_fetch(struct event_base *base, const http_fetch_request *request, http_fetched *then,
                void *data)
{
    fetch *job = ch_alloc(sizeof *job);
    *job = (fetch){.reader = http_reader_new(),
                   .timer = evtimer_new(base, on_timer, job),
                   .method = ch_copy(request->method),
                   .limit = request->limit,
                   .then = then,
                   .data = data};
    ch_error err;
    int fd = ch_unix_connect(request->socket, &err);
    if (fd < 0) {
        job->failure = ch_copy(err.message);
    } else {
        job->stream = http_stream_new(base, fd, run, job);
        send_request(job->stream, request);
    }
    (void)evtimer_add(job->timer, &(struct timeval){.tv_sec = fd < 0 ? 0 : request->seconds});
}
