#include "resolver.h"

#include "util/socket.h"

#include <ifaddrs.h>
#include <netdb.h>
#include <pthread.h>
#include <sys/queue.h>

enum {
    THREAD_LIMIT = 16
};

typedef struct lookup {
    TAILQ_ENTRY(lookup) link;
    char *host;
    int done; /* a pipe, to which the thread writes a pointer to this struct when it ends */
    pthread_t thread;
    resolved result;
    resolver_callback *then;
    void *data;
} lookup;

struct resolver {
    TAILQ_HEAD(, lookup) waiting;
    size_t running;
    int pipe[2];
    struct event *finished;
};

/* Takes addresses from the two families in turn. Turn 0 is the family of the first result. */
static void take_addresses(resolved *result, const struct addrinfo *found,
                           const struct ifaddrs *interfaces)
{
    const struct addrinfo *next[2] = {found, found};
    for (size_t turn = 0; (next[0] || next[1]) && result->count < RESOLVED_LIMIT; turn ^= 1) {
        while (next[turn] && (next[turn]->ai_family != found->ai_family) != turn)
            next[turn] = next[turn]->ai_next;
        if (!next[turn])
            continue;
        ip_address *address = &result->addresses[result->count];
        if (address_from_socket(next[turn]->ai_addr, address))
            result->classes[result->count++] = address_classify_among(address, interfaces);
        next[turn] = next[turn]->ai_next;
    }
}

static void resolve(lookup *job)
{
    struct addrinfo *found;
    struct ifaddrs *interfaces;
    int code = getaddrinfo(job->host, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (code != 0) {
        job->result.failure = gai_strerror(code);
        return;
    }
    job->result.failure = "this machine's own addresses cannot be listed";
    if (getifaddrs(&interfaces) == 0) {
        take_addresses(&job->result, found, interfaces);
        freeifaddrs(interfaces);
    }
    freeaddrinfo(found);
}

static void *run_thread(void *data)
{
    lookup *job = data;
    resolve(job);
    while (write(job->done, &data, sizeof data) < 0 && errno == EINTR)
        continue;
    return NULL;
}

static void start_waiting(resolver *names)
{
    while (names->running < THREAD_LIMIT && !TAILQ_EMPTY(&names->waiting)) {
        lookup *job = TAILQ_FIRST(&names->waiting);
        TAILQ_REMOVE(&names->waiting, job, link);
        names->running++;
        if (pthread_create(&job->thread, NULL, run_thread, job) != 0) {
            job->thread = pthread_self();
            run_thread(job);
        }
    }
}

static void free_lookup(lookup *job)
{
    free(job->host);
    free(job);
}

static void on_finished(evutil_socket_t fd, CH_UNUSED short what, void *data)
{
    resolver *names = data;
    void *pointer;
    if (read(fd, &pointer, sizeof pointer) != sizeof pointer)
        return;
    lookup *job = pointer;
    if (!pthread_equal(job->thread, pthread_self()))
        pthread_join(job->thread, NULL);
    names->running--;
    job->then(&job->result, job->data);
    free_lookup(job);
    start_waiting(names);
}

resolver *resolver_new(struct event_base *base, ch_error *err)
{
    CH_AUTO resolver *names = ch_alloc(sizeof *names);
    if (ch_pipe(names->pipe, err) < 0)
        return NULL;
    TAILQ_INIT(&names->waiting);
    names->finished = event_new(base, names->pipe[0], EV_READ | EV_PERSIST, on_finished, names);
    (void)event_add(names->finished, NULL);
    return CH_TAKE(names);
}

void resolver_look_up(resolver *names, const char *host, resolver_callback *then, void *data)
{
    lookup *job = ch_alloc(sizeof *job);
    *job = (lookup){.host = ch_copy(host), .done = names->pipe[1], .then = then, .data = data};
    TAILQ_INSERT_TAIL(&names->waiting, job, link);
    start_waiting(names);
}

void resolver_free(resolver *names)
{
    if (!names)
        return;
    /* A look-up cannot be stopped, and may take longer than the user should wait for an exit. */
    if (names->running)
        _exit(0);
    event_free(names->finished);
    ch_close(&names->pipe[0]);
    ch_close(&names->pipe[1]);
    free(names);
}
