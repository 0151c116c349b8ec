/* IP addresses, and how near to the user's machine each one is. */
#ifndef AIRLOCK_ADDRESS_H
#define AIRLOCK_ADDRESS_H

#include "util/base.h"

#include <ifaddrs.h>
#include <sys/socket.h>

/* IPv4 is held in its mapped form, ::ffff:a.b.c.d. */
typedef struct ip_address {
    uint8_t bytes[16];
} ip_address;

typedef enum address_class {
    ADDRESS_PUBLIC,
    ADDRESS_PRIVATE, /* a LAN or VPN */
    ADDRESS_LOCAL,   /* this machine, a link-local address, or a cloud's metadata service */
} address_class;

bool address_parse(const char *text, ip_address *address);
bool address_from_socket(const struct sockaddr *socket, ip_address *address);
char *address_text(const ip_address *address);
bool address_is_v4(const ip_address *address);
/* Whether the first `bits` bits match. They count within all 128, so an IPv4 /8 is 104. */
bool address_within(const ip_address *address, const ip_address *network, unsigned bits);
/* For a range such as "10.0.0.0/8", or one address. False if the text is neither. */
bool address_in_range(const ip_address *address, const char *range);
address_class address_classify(const ip_address *address);
/* The same on a machine with these interfaces, whose own addresses are local. */
address_class address_classify_among(const ip_address *address, const struct ifaddrs *interfaces);
/* The same for a normalised host. Of names, only "localhost" and those below it are not public. */
address_class host_classify(const char *host);

#endif
