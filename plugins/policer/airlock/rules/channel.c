#include "channel.h"

#include "util/socket.h"

#include <sys/time.h>

enum {
    MESSAGE_LIMIT = 16 << 20
};

typedef struct header {
    uint32_t type;
    uint32_t length;
} header;

static int send_all(int channel, const char *bytes, size_t length, int fd)
{
    while (length) {
        ssize_t count = ch_send_with_fd(channel, bytes, length, fd);
        if (count < 0 && errno == EINTR)
            continue;
        if (count < 0)
            return -1;
        bytes += count;
        length -= (size_t)count;
        fd = -1;
    }
    return 0;
}

int message_send(int channel, message_type type, const cJSON *body, int fd, ch_error *err)
{
    CH_AUTO char *text = body ? cJSON_PrintUnformatted(body) : ch_copy("{}");
    header head = {type, (uint32_t)strlen(text)};
    CH_AUTO char *bytes = ch_alloc(sizeof head + head.length);
    memcpy(bytes, &head, sizeof head);
    memcpy(bytes + sizeof head, text, head.length);
    if (send_all(channel, bytes, sizeof head + head.length, fd) < 0)
        return ch_fail_errno(err, "cannot reach Airlock's proxy");
    return 0;
}

int message_receive(int channel, message *received, ch_error *err)
{
    header head;
    ssize_t count;
    do
        count = ch_receive_with_fd(channel, &head, sizeof head, &received->fd);
    while (count < 0 && errno == EINTR);
    if (count == 0 || (count < 0 && errno == ECONNRESET))
        return 0;
    if (count != sizeof head || head.length > MESSAGE_LIMIT)
        return ch_fail(err, "Airlock's proxy does not answer properly");
    received->type = head.type;
    received->text = ch_alloc(head.length + 1);
    for (size_t have = 0; have < head.length;) {
        count = recv(channel, received->text + have, head.length - have, 0);
        if (count == 0 || (count < 0 && errno != EINTR))
            return ch_fail(err, "a message of Airlock's proxy was cut short");
        if (count > 0)
            have += (size_t)count;
    }
    return json_parse(received->text, head.length, &received->document, err) < 0 ? -1 : 1;
}

void channel_set_timeout(int channel, int seconds)
{
    struct timeval timeout = {.tv_sec = seconds};
    (void)setsockopt(channel, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    (void)setsockopt(channel, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
}

void message_free(message *received)
{
    json_document_free(&received->document);
    free(CH_TAKE(received->text));
    ch_close(&received->fd);
}
