/*
 * The resolver: it gives each host name a loopback address of its own, and asks no other server.
 * Addresses are IPv4, in host byte order. Nothing here touches a socket.
 */
#ifndef CH_GUEST_NAMES_H
#define CH_GUEST_NAMES_H

#include "util/strvec.h"

enum {
    NAMES_LIMIT = 16384, /* past this, a new name takes the address of the oldest */
    NAME_SIZE = 254,     /* with the NUL */
    DNS_PACKET_SIZE = 1024,
};

/* Start it as {0}. */
struct names {
    ch_strvec list;
    size_t oldest;
    char own[NAME_SIZE]; /* the sandbox's host name, in lower case */
};

uint32_t names_address(struct names *names, const char *name);
/* The name that has this address, or NULL. */
const char *names_find(const struct names *names, uint32_t address);

struct dns_reply {
    uint8_t bytes[DNS_PACKET_SIZE];
    size_t length;    /* 0 if the packet gets no reply */
    uint32_t address; /* the name's own address, if the reply gives one for a remote host */
};

/* Answers one DNS query. Unless `shared_address` is 0, every remote host gets that address. */
void names_answer(struct names *names, const uint8_t *query, size_t length, uint32_t shared_address,
                  struct dns_reply *reply);

/* Copies a host name in lower case. False if it is too long, or has a character that is not
 * allowed. */
bool name_copy(char name[NAME_SIZE], const void *text, size_t length);

#endif
