/* The guest's resolver, and its search for a host name in a client's first bytes. */
#include "../../core/guest/outbound/first_bytes.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

/* A name goes into a CONNECT line, so it must hold nothing that could end that line. */
static void check_name(const char *name)
{
    assert(*name && !name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-_.")]);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    struct names names = {.own = "sandbox"};
    struct dns_reply reply;
    names_address(&names, "known.example"); /* for a reverse lookup to find */
    names_answer(&names, bytes, length, 0, &reply);
    assert(reply.length <= 512); /* what every client takes over UDP */
    assert(!reply.length || memcmp(reply.bytes, bytes, 2) == 0);
    if (reply.address)
        check_name(names_find(&names, reply.address));
    ch_strvec_free(&names.list);

    char name[NAME_SIZE];
    if (first_bytes_host(bytes, length, name) == FIRST_BYTES_NAMED)
        check_name(name);
    return 0;
}
