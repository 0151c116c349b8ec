/*
 * What a client and a monitor say to each other. These are the frames of guest/wire.h, with JSON
 * as their bytes. WIRE_STREAM, WIRE_SIGNAL, WIRE_RESIZE, WIRE_STOPPED and WIRE_EXITED mean the same
 * here as they do between the monitor and the guest.
 */
#ifndef CH_CORE_PROTOCOL_H
#define CH_CORE_PROTOCOL_H

#include "guest/wire.h"
#include "util/strvec.h"

#include <cJSON.h>

enum {
    /* A monitor can outlive an upgrade. Raise this when an older one would misread a client. */
    PROTOCOL_VERSION = 1
};

enum protocol_type {
    /* Requests. Each gets a WIRE_ANSWER whose number is 0, or else whose bytes are an error. */
    PROTOCOL_DESCRIBE = 64, /* this number never changes; the answer holds "protocol" */
    PROTOCOL_RUN,           /* the client's WIRE_STREAMs come before it */
    PROTOCOL_EXTEND,        /* opens more gates, and remembers their flags */
    PROTOCOL_ATTACH,        /* two WIRE_STREAMs follow the answer: the input, and the log */
    PROTOCOL_STOP_IF_IDLE,
    /* From the client: it has seen the last WIRE_STOPPED or PROTOCOL_OUTPUT. The monitor sends no
     * more of them until then, so a client that does not read can never block it. */
    PROTOCOL_SEEN,
    /* From the monitor. */
    PROTOCOL_READY,  /* to the client that started it: the sandbox is up */
    PROTOCOL_OUTPUT, /* the log has grown */
};

#define CH_AUTO_JSON CH_CLEANUP(protocol_free_json)

static inline void protocol_free_json(cJSON **json)
{
    cJSON_Delete(*json);
}

/* The member's text, or NULL. */
const char *protocol_text(const cJSON *object, const char *name);
/* The member's value if it is a number from 0, or else 0. */
uint64_t protocol_number(const cJSON *object, const char *name);
bool protocol_flag(const cJSON *object, const char *name);
void protocol_add_list(cJSON *object, const char *name, const char *const *list);
void protocol_get_list(const cJSON *object, const char *name, ch_strvec *list);

/* Sends a frame with no bytes. A peer that has gone shows at the next read. */
void protocol_tell(int fd, uint32_t type, uint32_t number);
/* Adds the answer to a request: the error if `err` is not NULL, or else `result`, if any. */
void protocol_add_answer(ch_strbuf *frames, const cJSON *result, const ch_error *err);
/* Answers a new client's first request with an error, without reading it. */
void protocol_refuse(int fd, const char *reason);
/* Gives 1 and the answer, 0 if the monitor has gone, or -1. `body` and `answer` may be NULL. */
int protocol_ask(int fd, enum protocol_type type, const cJSON *body, cJSON **answer, ch_error *err);

#endif
