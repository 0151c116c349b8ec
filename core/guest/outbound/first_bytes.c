#include "first_bytes.h"

enum {
    TLS_HANDSHAKE = 0x16,
    TLS_SERVER_NAME = 0,
};

/* Bytes that are yet to be read. Reading past the end empties the span and sets `truncated`. */
struct span {
    const uint8_t *at;
    size_t left;
    bool truncated;
};

static struct span take(struct span *from, size_t length)
{
    if (length > from->left) {
        *from = (struct span){from->at, 0, true};
        return *from;
    }
    struct span part = {from->at, length, false};
    from->at += length;
    from->left -= length;
    return part;
}

static size_t take_number(struct span *from, size_t width)
{
    struct span digits = take(from, width);
    size_t number = 0;
    for (size_t i = 0; i < digits.left; i++)
        number = number << 8 | digits.at[i];
    return number;
}

/* A field that starts with its own length. */
static struct span take_vector(struct span *from, size_t width)
{
    return take(from, take_number(from, width));
}

/* The ClientHello of RFC 8446, section 4.1.2, if it lies in one record. */
static enum first_bytes read_tls(struct span bytes, char name[NAME_SIZE])
{
    take(&bytes, 3); /* the record's type and version */
    struct span hello = take_vector(&bytes, 2);
    if (bytes.truncated)
        return FIRST_BYTES_INCOMPLETE;
    take(&hello, 4 + 2 + 32); /* the message's header, the version and the random bytes */
    take_vector(&hello, 1);   /* the session */
    take_vector(&hello, 2);   /* ciphers */
    take_vector(&hello, 1);   /* compression methods */
    for (struct span extensions = take_vector(&hello, 2); extensions.left;) {
        size_t type = take_number(&extensions, 2);
        struct span extension = take_vector(&extensions, 2);
        take(&extension, 3); /* for a server name: the list's length, and the name's type */
        struct span host = take_vector(&extension, 2);
        if (type == TLS_SERVER_NAME && name_copy(name, host.at, host.left))
            return FIRST_BYTES_NAMED;
    }
    return FIRST_BYTES_UNNAMED;
}

static enum first_bytes read_http(const char *text, char name[NAME_SIZE])
{
    const char *version = strstr(text, " HTTP/1."), *header = strcasestr(text, "\nHost:");
    if (!version || version > text + strcspn(text, "\n"))
        return FIRST_BYTES_UNNAMED;
    if (!header || !strchr(header + 1, '\n'))
        return strstr(text, "\r\n\r\n") ? FIRST_BYTES_UNNAMED : FIRST_BYTES_INCOMPLETE;
    const char *host = header + strlen("\nHost:");
    host += strspn(host, " \t");
    return name_copy(name, host, strcspn(host, ": \t\r\n")) ? FIRST_BYTES_NAMED
                                                            : FIRST_BYTES_UNNAMED;
}

enum first_bytes first_bytes_host(const uint8_t *bytes, size_t length, char name[NAME_SIZE])
{
    if (!length)
        return FIRST_BYTES_INCOMPLETE;
    if (bytes[0] == TLS_HANDSHAKE)
        return read_tls((struct span){bytes, length, false}, name);
    CH_AUTO char *text = ch_copy_n((const char *)bytes, length);
    return read_http(text, name);
}
