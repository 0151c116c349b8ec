#include "address.h"

#include "util/text.h"

#include <arpa/inet.h>
#include <netinet/in.h>

static const ip_address mapped = {{[10] = 0xff, [11] = 0xff}};

/* The first range that holds an address decides its class. The single addresses and fd00:ec2::/32
 * are cloud providers' metadata services. */
static const struct {
    const char *range;
    address_class kind;
} ranges[] = {
    {"0.0.0.0/8", ADDRESS_LOCAL},        {"127.0.0.0/8", ADDRESS_LOCAL},
    {"169.254.0.0/16", ADDRESS_LOCAL},   {"224.0.0.0/3", ADDRESS_LOCAL},
    {"100.100.100.200", ADDRESS_LOCAL},  {"168.63.129.16", ADDRESS_LOCAL},
    {"192.0.0.0/24", ADDRESS_LOCAL},     {"::/96", ADDRESS_LOCAL},
    {"fe80::/10", ADDRESS_LOCAL},        {"ff00::/8", ADDRESS_LOCAL},
    {"fd00:ec2::/32", ADDRESS_LOCAL},    {"fd20:ce::254", ADDRESS_LOCAL},
    {"10.0.0.0/8", ADDRESS_PRIVATE},     {"172.16.0.0/12", ADDRESS_PRIVATE},
    {"192.168.0.0/16", ADDRESS_PRIVATE}, {"100.64.0.0/10", ADDRESS_PRIVATE},
    {"198.18.0.0/15", ADDRESS_PRIVATE},  {"fc00::/7", ADDRESS_PRIVATE},
    {"fec0::/10", ADDRESS_PRIVATE},      {"64:ff9b:1::/48", ADDRESS_PRIVATE},
    {"2001::/32", ADDRESS_PRIVATE},
};

/* NAT64 and 6to4 addresses lead to the IPv4 address at this offset. */
static const struct {
    const char *range;
    size_t offset;
} embedded_ipv4[] = {{"64:ff9b::/96", 12}, {"2002::/16", 2}};

bool address_parse(const char *text, ip_address *address)
{
    *address = mapped;
    return inet_pton(AF_INET, text, address->bytes + 12) == 1 ||
           inet_pton(AF_INET6, text, address->bytes) == 1;
}

bool address_within(const ip_address *address, const ip_address *network, unsigned bits)
{
    size_t whole = bits / 8;
    return memcmp(address->bytes, network->bytes, whole) == 0 &&
           (bits % 8 == 0 ||
            (address->bytes[whole] ^ network->bytes[whole]) >> (8 - bits % 8) == 0);
}

bool address_is_v4(const ip_address *address)
{
    return address_within(address, &mapped, 96);
}

char *address_text(const ip_address *address)
{
    char text[INET6_ADDRSTRLEN];
    bool four = address_is_v4(address);
    inet_ntop(four ? AF_INET : AF_INET6, address->bytes + (four ? 12 : 0), text, sizeof text);
    return ch_copy(text);
}

bool address_in_range(const ip_address *address, const char *range)
{
    size_t length = strcspn(range, "/");
    CH_AUTO char *start = ch_copy_n(range, length);
    uint64_t most = strchr(start, ':') ? 128 : 32, bits = most;
    ip_address network;
    return address_parse(start, &network) &&
           (!range[length] || ch_parse_number(range + length + 1, most, &bits)) &&
           address_within(address, &network, (unsigned)(128 - most + bits));
}

address_class address_classify(const ip_address *address)
{
    ip_address real = *address;
    for (size_t i = 0; i < CH_COUNT(embedded_ipv4); i++) {
        if (address_in_range(address, embedded_ipv4[i].range)) {
            real = mapped;
            memcpy(real.bytes + 12, address->bytes + embedded_ipv4[i].offset, 4);
        }
    }
    for (size_t i = 0; i < CH_COUNT(ranges); i++)
        if (address_in_range(&real, ranges[i].range))
            return ranges[i].kind;
    return ADDRESS_PUBLIC;
}

bool address_from_socket(const struct sockaddr *socket, ip_address *address)
{
    *address = mapped;
    if (socket && socket->sa_family == AF_INET)
        memcpy(address->bytes + 12, &((const struct sockaddr_in *)socket)->sin_addr, 4);
    else if (socket && socket->sa_family == AF_INET6)
        memcpy(address->bytes, &((const struct sockaddr_in6 *)socket)->sin6_addr, 16);
    else
        return false;
    return true;
}

/* An IPv6 LAN uses public addresses, so an address in the same /64 as one of ours counts as
 * private. */
address_class address_classify_among(const ip_address *address, const struct ifaddrs *interfaces)
{
    address_class kind = address_classify(address);
    for (; interfaces; interfaces = interfaces->ifa_next) {
        ip_address own;
        if (!address_from_socket(interfaces->ifa_addr, &own))
            continue;
        if (address_within(address, &own, 128))
            return ADDRESS_LOCAL;
        if (kind == ADDRESS_PUBLIC && !address_is_v4(&own) && !address_is_v4(address) &&
            address_within(address, &own, 64))
            kind = ADDRESS_PRIVATE;
    }
    return kind;
}

address_class host_classify(const char *host)
{
    ip_address address;
    if (address_parse(host, &address))
        return address_classify(&address);
    return ch_equal(host, "localhost") || ch_has_suffix(host, ".localhost") ? ADDRESS_LOCAL
                                                                            : ADDRESS_PUBLIC;
}
