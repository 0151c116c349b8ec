/*
 * Redirects connect() with seccomp's user notification, which needs no capability. While the caller
 * waits, the port in its socket address is changed to that of our listener, and the call goes on.
 * The socket stays the caller's own, with its options and its place in an event loop.
 *
 * This is not a security boundary. A call that is not redirected just fails, as the sandbox has no
 * route out.
 */
#include "outbound.h"

#include "util/text.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/xattr.h>

#ifdef __aarch64__
#define OWN_ARCHITECTURE AUDIT_ARCH_AARCH64
#else
#define OWN_ARCHITECTURE AUDIT_ARCH_X86_64
#endif

#ifndef SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
#define SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV (1UL << 5) /* since Linux 5.19 */
#endif

enum {
    RECENT_MS = 5000 /* how long a DNS lookup counts as recent */
};

union socket_address {
    sa_family_t family;
    struct sockaddr_in four;
    struct sockaddr_in6 six;
};

int intercept_install(void)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, arch)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, OWN_ARCHITECTURE, 0, 5),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_connect, 0, 3),
        /* Let a call through at once if its address has the size of a Unix socket's. */
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, sizeof(struct sockaddr_un), 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {CH_COUNT(steps), steps};
    /* TSYNC_ESRCH does nothing here, but Linux before 5.7 refuses it. That rules out the kernels
     * that could suspend a call but lack SECCOMP_USER_NOTIF_FLAG_CONTINUE to resume it. */
    unsigned long flags = SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_TSYNC_ESRCH |
                          SECCOMP_FILTER_FLAG_SPEC_ALLOW;
    long fd = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                      flags | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, &program);
    return (int)(fd >= 0 ? fd : syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program));
}

/* getaddrinfo() connects a UDP socket to each of its results, which must stay as they are. */
static bool is_tcp(const struct seccomp_notif *call)
{
    char protocol[32] = "";
    CH_AUTO char *path = ch_format("/proc/%u/fd/%d", call->pid, (int)call->data.args[0]);
    return getxattr(path, "system.sockprotoname", protocol, sizeof protocol - 1) > 0 &&
           strstr(protocol, "TCP");
}

/* A numeric address that the proxy has a rule for is given a made-up one, as a name is. */
static uint32_t address_for_number(struct outbound *self, int family, const void *bytes)
{
    char text[INET6_ADDRSTRLEN];
    if (!inet_ntop(family, bytes, text, sizeof text) || ch_skip_prefix(text, "127.") ||
        ch_list_has(CH_LIST("0.0.0.0", "::", "::1"), text))
        return 0;
    for (size_t i = 0; i < self->destination_count; i++)
        if (ch_equal(self->destinations[i].host, text))
            return names_address(&self->names, text);
    return 0;
}

/* Gives the made-up address that the call should go to, or 0 if it is not for a remote host. */
static uint32_t choose_address(struct outbound *self, const union socket_address *given)
{
    uint32_t four = given->four.sin_addr.s_addr;
    if (given->family == AF_INET6) {
        if (!IN6_IS_ADDR_V4MAPPED(&given->six.sin6_addr))
            return address_for_number(self, AF_INET6, &given->six.sin6_addr);
        memcpy(&four, given->six.sin6_addr.s6_addr + 12, sizeof four);
    }
    return names_find(&self->names, ntohl(four)) ? ntohl(four)
                                                 : address_for_number(self, AF_INET, &four);
}

static void set_address(union socket_address *place, uint32_t address, uint16_t port)
{
    const uint32_t mapped[] = {0, 0, htonl(0xffff), htonl(address)};
    place->four.sin_port = htons(port); /* it lies at the same offset in both families */
    if (place->family == AF_INET)
        place->four.sin_addr.s_addr = htonl(address);
    else
        memcpy(&place->six.sin6_addr, mapped, sizeof mapped);
}

/* False if the caller's memory is closed to us. */
static bool redirect(struct outbound *self, const struct seccomp_notif *call)
{
    CH_AUTO char *path = ch_format("/proc/%u/mem", call->pid);
    CH_AUTO_FD int memory = open(path, O_RDWR | O_CLOEXEC);
    if (memory < 0)
        return false;
    union socket_address place = {0};
    /* The mask drops the tag that a pointer may have on arm64. */
    off_t offset = (off_t)(call->data.args[1] & (UINT64_MAX >> 8));
    socklen_t given = (socklen_t)call->data.args[2];
    ssize_t got = pread(memory, &place, given < sizeof place ? given : sizeof place, offset);
    size_t size = place.family == AF_INET    ? sizeof place.four
                  : place.family == AF_INET6 ? offsetof(struct sockaddr_in6, sin6_scope_id)
                                             : 0;
    uint32_t address = size && got >= (ssize_t)size ? choose_address(self, &place) : 0;
    if (!address || !place.four.sin_port || !is_tcp(call))
        return true;
    uint16_t port = listeners_redirect_port(self, ntohs(place.four.sin_port));
    set_address(&place, address, port);
    /* If the call was interrupted meanwhile, the memory may hold something else by now. */
    if (!port || ioctl(self->interceptor, SECCOMP_IOCTL_NOTIF_ID_VALID, &call->id) < 0)
        return true;
    return pwrite(memory, &place, size, offset) == (ssize_t)size;
}

/* If we cannot read the caller's memory, we cannot redirect it. It probably wants a name that was
 * just looked up, so listen on the real ports of those names. */
static void listen_for_recent_names(struct outbound *self)
{
    for (size_t i = 0; i < self->lookup_count && i < LOOKUP_LIMIT; i++) {
        const struct lookup *lookup = &self->lookups[i];
        if (ch_now_ms() - lookup->time < RECENT_MS)
            listeners_open_real_ports(self, names_find(&self->names, lookup->address),
                                      lookup->address, RECENT_MS);
    }
}

void intercept_serve(struct outbound *self)
{
    struct seccomp_notif call = {0};
    if (ioctl(self->interceptor, SECCOMP_IOCTL_NOTIF_RECV, &call) < 0)
        return;
    if ((pid_t)call.pid != getpid() && !redirect(self, &call))
        listen_for_recent_names(self);
    struct seccomp_notif_resp answer = {.id = call.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
    (void)ioctl(self->interceptor, SECCOMP_IOCTL_NOTIF_SEND, &answer);
}
