/* The guest's DNS answers. The packet format is that of RFC 1035. */
#include "names.h"

#include "util/text.h"

#include <arpa/inet.h>
#include <ctype.h>

enum {
    FIRST_ADDRESS = 0x7f4d0001, /* 127.77.0.1 */
    HEADER_SIZE = 12,
    LABEL_LIMIT = 63,
    TYPE_A = 1,
    TYPE_PTR = 12,
    CLASS_INTERNET = 1,
    FLAG_REPLY = 0x80, /* in the header's third byte */
    OPCODE_BITS = 0x78,
    FLAG_AUTHORITATIVE = 0x04,
    FLAG_RECURSION_DESIRED = 0x01,
    FLAG_RECURSION_AVAILABLE = 0x80, /* in its fourth byte, beside the code */
    CODE_FORMAT_ERROR = 1,
    CODE_NO_SUCH_NAME = 3,
    CODE_NOT_IMPLEMENTED = 4,
};

uint32_t names_address(struct names *names, const char *name)
{
    ch_strvec *list = &names->list;
    size_t index = 0;
    while (index < list->count && strcmp(list->items[index], name) != 0)
        index++;
    if (index == NAMES_LIMIT) {
        index = names->oldest++ % NAMES_LIMIT;
        free(list->items[index]);
        list->items[index] = ch_copy(name);
    } else if (index == list->count) {
        ch_strvec_push(list, name);
    }
    return FIRST_ADDRESS + (uint32_t)index;
}

const char *names_find(const struct names *names, uint32_t address)
{
    uint32_t index = address - FIRST_ADDRESS;
    return index < names->list.count ? names->list.items[index] : NULL;
}

bool name_copy(char name[NAME_SIZE], const void *text, size_t length)
{
    const unsigned char *bytes = text;
    if (!length || length >= NAME_SIZE)
        return false;
    for (size_t i = 0; i < length; i++) {
        if (!isalnum(bytes[i]) && bytes[i] != '-' && bytes[i] != '_' && bytes[i] != '.')
            return false;
        name[i] = (char)tolower(bytes[i]);
    }
    name[length] = '\0';
    return true;
}

struct question {
    char name[NAME_SIZE]; /* empty if it is not a host name */
    unsigned type;        /* 0 unless the class is the Internet */
    size_t end;           /* its offset in the packet */
};

static unsigned read_number(const uint8_t *bytes)
{
    return (unsigned)bytes[0] << 8 | bytes[1];
}

/* The only question of a query has no earlier name to point to, so compression is refused. */
static bool read_question(const uint8_t *query, size_t length, struct question *question)
{
    char dotted[NAME_SIZE];
    size_t at = HEADER_SIZE, used = 0;
    bool dot_in_label = false;
    while (at < length && query[at]) {
        size_t size = query[at++];
        if (size > LABEL_LIMIT || size > length - at || used + size + 1 > sizeof dotted)
            return false;
        dot_in_label |= memchr(query + at, '.', size) != NULL;
        memcpy(dotted + used, query + at, size);
        at += size;
        used += size;
        dotted[used++] = '.';
    }
    /* The name's final zero is followed by a type and a class of two bytes each. Bytes 4 and 5 of
     * the header count the questions. */
    question->end = at + 5;
    if (read_number(query + 4) != 1 || question->end > length)
        return false;
    question->type =
        read_number(query + at + 3) == CLASS_INTERNET ? read_number(query + at + 1) : 0;
    if (!used || dot_in_label || !name_copy(question->name, dotted, used - 1))
        *question->name = '\0';
    return true;
}

static void add_bytes(struct dns_reply *reply, const void *bytes, size_t length)
{
    memcpy(reply->bytes + reply->length, bytes, length);
    reply->length += length;
}

/* Adds the one answer. Its head is a pointer to the question's name (0xc0 and an offset), the type,
 * the class, the time to live and the data's length. The time to live is 0, so that clients ask
 * again: a lookup may be what opens the listeners for a name. */
static void add_record(struct dns_reply *reply, uint8_t type, const void *data, size_t length)
{
    const uint8_t head[] = {0xc0, HEADER_SIZE, 0, type, 0, CLASS_INTERNET,
                            0,    0,           0, 0,    0, (uint8_t)length};
    add_bytes(reply, head, sizeof head);
    add_bytes(reply, data, length);
    reply->bytes[7] = 1; /* the number of answers */
}

static void add_pointer(struct dns_reply *reply, const char *name)
{
    uint8_t labels[NAME_SIZE + 1];
    size_t used = 0;
    for (const char *at = name; *at; at += *at == '.') {
        size_t size = strcspn(at, ".");
        labels[used++] = (uint8_t)size;
        memcpy(labels + used, at, size);
        used += size;
        at += size;
    }
    labels[used++] = 0;
    add_record(reply, TYPE_PTR, labels, used);
}

/* For a name such as 1.0.77.127.in-addr.arpa. */
static const char *find_reversed(const struct names *names, const char *name)
{
    const char *suffix = strstr(name, ".in-addr.arpa");
    CH_AUTO char *digits = ch_copy_n(name, suffix ? (size_t)(suffix - name) : 0);
    struct in_addr reversed;
    if (inet_pton(AF_INET, digits, &reversed) != 1)
        return NULL;
    return names_find(names, __builtin_bswap32(ntohl(reversed.s_addr)));
}

static bool is_local(const struct names *names, const char *name)
{
    return ch_equal(name, "localhost") || ch_has_suffix(name, ".localhost") ||
           ch_equal(name, names->own);
}

/* Gives the reply's code. A type that we do not serve, such as AAAA, gets an empty answer. */
static uint8_t add_answer(struct names *names, const struct question *question,
                          uint32_t shared_address, struct dns_reply *reply)
{
    const char *name = question->name;
    if (!*name || ch_equal(name, "invalid") || ch_has_suffix(name, ".invalid"))
        return CODE_NO_SUCH_NAME;
    if (ch_has_suffix(name, ".arpa") && !ch_has_suffix(name, ".home.arpa")) {
        const char *found = find_reversed(names, name);
        if (found && question->type == TYPE_PTR)
            add_pointer(reply, found);
        return found ? 0 : CODE_NO_SUCH_NAME;
    }
    if (question->type != TYPE_A)
        return 0;
    uint32_t given = INADDR_LOOPBACK;
    if (!is_local(names, name)) {
        reply->address = names_address(names, name);
        given = shared_address ? shared_address : reply->address;
    }
    add_record(reply, TYPE_A, &(uint32_t){htonl(given)}, sizeof given);
    return 0;
}

void names_answer(struct names *names, const uint8_t *query, size_t length, uint32_t shared_address,
                  struct dns_reply *reply)
{
    *reply = (struct dns_reply){0};
    if (length < HEADER_SIZE || (query[2] & FLAG_REPLY))
        return;
    uint8_t kept = query[2] & (OPCODE_BITS | FLAG_RECURSION_DESIRED);
    const uint8_t header[HEADER_SIZE] = {query[0], query[1], FLAG_REPLY | FLAG_AUTHORITATIVE | kept,
                                         FLAG_RECURSION_AVAILABLE};
    add_bytes(reply, header, sizeof header);
    struct question question;
    if (query[2] & OPCODE_BITS) {
        reply->bytes[3] |= CODE_NOT_IMPLEMENTED;
    } else if (!read_question(query, length, &question)) {
        reply->bytes[3] |= CODE_FORMAT_ERROR;
    } else {
        reply->bytes[5] = 1; /* the number of questions */
        add_bytes(reply, query + HEADER_SIZE, question.end - HEADER_SIZE);
        reply->bytes[3] |= add_answer(names, &question, shared_address, reply);
    }
}
