/* Parses HTTP messages from a queue of bytes. To prevent request smuggling, it refuses any message
 * that two servers might read differently. */
#ifndef CH_HTTP_READER_H
#define CH_HTTP_READER_H

#include "common/http/message.h"

typedef struct http_reader http_reader;

typedef enum http_progress {
    HTTP_MALFORMED = -1, /* see http_reader_fault() */
    HTTP_INCOMPLETE,     /* call again when more has arrived */
    HTTP_COMPLETE,
} http_progress;

/* Gets each piece of a body, never an empty one. */
typedef void http_sink(void *data, const char *bytes, size_t length);

http_reader *http_reader_new(void);
void http_reader_free(http_reader *reader);

/* Parses the next head, which is the first line and the headers, into an empty message. To read a
 * request, pass NULL as `answering`. To read a response, pass the method of its request. */
http_progress http_read_head(http_reader *reader, http_buffer *in, const char *answering,
                             http_message *message);
/* The same for a head that HTTP/2 has parsed already, and that is in `message`. `ended`: nothing
 * follows it. The body is then all that comes until the stream ends. */
http_progress http_check_head(http_reader *reader, const char *answering, bool ended,
                              http_message *message);
/* Reads the body that follows that head. `ended`: `in` holds all that will ever come. */
http_progress http_read_body(http_reader *reader, http_buffer *in, bool ended, http_sink *sink,
                             void *data);
/* A shortcut before http_read_body(): if all of `in` is body, with no framing, this moves it to
 * `out`, where possible with no copy. Gives how many bytes it moved. */
size_t http_move_body(http_reader *reader, http_buffer *in, http_buffer *out);
/* Once a chunked body is complete: adds its trailers to the message as headers. */
void http_read_trailers(http_reader *reader, http_message *trailers);
/* Removes the trailers that are malformed, or that would concern framing or routing. */
void http_clean_trailers(http_message *trailers);
/* Whether the last head's body has been read, or it has none. */
bool http_reader_done(const http_reader *reader);
/* Records what is wrong, and gives HTTP_MALFORMED. */
http_progress http_reader_fail(http_reader *reader, const char *fault);
const char *http_reader_fault(const http_reader *reader);

#endif
