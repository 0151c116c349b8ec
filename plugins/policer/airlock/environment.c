/* Sets the variables and files that make the sandbox's programs use the proxy and trust its CA. */
#include "airlock.h"

#include "util/entries.h"
#include "util/file.h"

#define TRUST_PATH CH_SANDBOX_SHARE "/" TRUST_FOLDER "/"

#define RESOLVER_FILE "resolv.conf" /* in a run's private folder */

/* Not every client reads a range, so the usual addresses in 127.0.0.0/8 are listed too. */
#define LOCAL_HOSTS                                                                                \
    "localhost,127.0.0.1,::1,0.0.0.0,.localhost," CH_SANDBOX_HOSTNAME                              \
    ",127.0.0.2,127.0.1.1,127.0.0.0/8"
#define JAVA_LOCAL_HOSTS "localhost|*.localhost|127.*|[::1]|0.0.0.0|[::0]|" CH_SANDBOX_HOSTNAME

static const char *const bundle_variables[] = {
    "SSL_CERT_FILE", /* OpenSSL, Go, .NET, Python, Ruby, rustls */
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "NODE_EXTRA_CA_CERTS",
    "npm_config_cafile",
    "REQUESTS_CA_BUNDLE",
    "PIP_CERT",
    "CARGO_HTTP_CAINFO",
    "AWS_CA_BUNDLE",
    "DENO_CERT",
    "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
    NULL};

/* A proxy address or CA bundle that was passed in from the host would not work in the sandbox, so
 * these variables override --env. */
static int set_all(const ch_host *host, ch_plan *plan, const char *role, const char *const *names,
                   const char *value, ch_error *err)
{
    CH_EACH_STRING (name, names)
        if (CH_ADD(host, plan, err, ch_variable, .entry.role = role, .entry.layer = CH_LAYER_FLAG,
                   .name = name, .value = value) < 0)
            return -1;
    return 0;
}

/* Java reads no proxy variables. Gradle follows its properties, and Maven does when told to. */
static int set_java(const ch_host *host, ch_plan *plan, ch_error *err)
{
    CH_AUTO char *options = ch_format("-Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort=%d "
                                      "-Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort=%d "
                                      "-Dhttp.nonProxyHosts=" JAVA_LOCAL_HOSTS " "
                                      "-Daether.connector.http.useSystemProperties=true "
                                      "-Daether.transport.apache.useSystemProperties=true",
                                      PROXY_PORT, PROXY_PORT);
    if (CH_ADD(host, plan, err, ch_variable, .name = "JAVA_TOOL_OPTIONS", .value = options,
               .join = CH_JOIN_APPEND_WORDS) < 0)
        return -1;
    return CH_ADD(host, plan, err, ch_variable, .entry.role = CH_ROLE_TRUST,
                  .name = "JAVA_TOOL_OPTIONS",
                  .value = "-Djavax.net.ssl.trustStore=" TRUST_PATH TRUST_STORE
                           " -Djavax.net.ssl.trustStorePassword=" TRUST_STORE_PASSWORD,
                  .join = CH_JOIN_APPEND_WORDS);
}

static void list_destinations(const rule_set *rules, ch_strvec *destinations)
{
    EACH_RULE (item, rules) {
        const char *const *usual = item->insecure ? CH_LIST("443", "80") : CH_LIST("443");
        const char *const *ports = item->ports.count ? ch_strvec_list(&item->ports) : usual;
        CH_EACH_STRING (port, item->deny ? NULL : ports)
            ch_strvec_pushf(destinations, "%s:%s", item->host, port);
    }
}

int environment_update_gate(const ch_host *host, ch_plan *plan, ch_error *err)
{
    const airlock *state = host->state;
    const ch_entry *old = host->find(plan, ch_gate_kind, CH_ROLE_PROXY);
    if (old)
        host->remove(plan, old);
    CH_AUTO_STRVEC ch_strvec destinations = {0};
    list_destinations(&state->rules, &destinations);
    return CH_ADD(host, plan, err, ch_gate, .entry.flags = CH_ENTRY_CLAIMED,
                  .entry.role = CH_ROLE_PROXY, .use = CH_GATE_SERVICE, .port = PROXY_PORT,
                  .outbound = CH_OUTBOUND_COMMANDS, .destinations = ch_strvec_list(&destinations));
}

static int add_resolver_file(const ch_host *host, ch_plan *plan, ch_error *err)
{
    CH_AUTO char *file = ch_format("%s/" RESOLVER_FILE, host->place(plan)->folder);
    return CH_ADD(host, plan, err, ch_mount, .entry.role = CH_ROLE_LAUNCHER, .source = file,
                  .target = "/etc/resolv.conf");
}

int environment_write_files(const ch_host *host, const ch_plan *plan, ch_error *err)
{
    static const char text[] = "nameserver " CH_SANDBOX_RESOLVER "\n";
    return ch_write_below(host->place(plan)->folder, RESOLVER_FILE, text, strlen(text), 0644, false,
                          err);
}

int environment_add(const ch_host *host, ch_plan *plan, ch_error *err)
{
    CH_AUTO char *address = ch_format("http://127.0.0.1:%d", PROXY_PORT);
    if (environment_update_gate(host, plan, err) < 0 || add_resolver_file(host, plan, err) < 0 ||
        set_all(host, plan, CH_ROLE_PROXY,
                CH_LIST("HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"), address,
                err) < 0 ||
        set_all(host, plan, CH_ROLE_PROXY, CH_LIST("NO_PROXY", "no_proxy"), LOCAL_HOSTS, err) < 0 ||
        set_all(host, plan, CH_ROLE_PROXY, CH_LIST("NODE_USE_ENV_PROXY"), "1", err) < 0 ||
        set_all(host, plan, CH_ROLE_TRUST, bundle_variables, TRUST_PATH TRUST_BUNDLE, err) < 0)
        return -1;
    /* npm looks for a newer npm whatever it is asked to do, which would be reported as a block. */
    if (CH_ADD(host, plan, err, ch_variable, .name = "NPM_CONFIG_UPDATE_NOTIFIER", .value = "false",
               .join = CH_JOIN_IF_UNSET) < 0)
        return -1;
    return set_java(host, plan, err);
}
