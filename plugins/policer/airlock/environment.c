/* Leads the sandbox's programs to the proxy, and has them trust it. */
#include "airlock.h"

#include "util/entries.h"

#define TRUST_PATH CH_SANDBOX_SHARE "/" TRUST_FOLDER "/"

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

/* A proxy or bundle that was passed in from the host would lead nowhere, so these beat --env. */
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
                                      "-Daether.connector.http.useSystemProperties=true "
                                      "-Daether.transport.apache.useSystemProperties=true "
                                      "-Djavax.net.ssl.trustStore=" TRUST_PATH TRUST_STORE
                                      " -Djavax.net.ssl.trustStorePassword=" TRUST_STORE_PASSWORD,
                                      PROXY_PORT, PROXY_PORT);
    return CH_ADD(host, plan, err, ch_variable, .name = "JAVA_TOOL_OPTIONS", .value = options,
                  .join = CH_JOIN_APPEND_WORDS);
}

int environment_add(const ch_host *host, ch_plan *plan, ch_error *err)
{
    CH_AUTO char *address = ch_format("http://127.0.0.1:%d", PROXY_PORT);
    if (CH_ADD(host, plan, err, ch_gate, .entry.role = "proxy", .use = CH_GATE_SERVICE,
               .port = PROXY_PORT) < 0)
        return -1;
    host->claim(plan, host->find(plan, ch_gate_kind, "proxy"));
    if (set_all(host, plan, "proxy",
                CH_LIST("HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"), address,
                err) < 0 ||
        set_all(host, plan, "proxy", CH_LIST("NO_PROXY", "no_proxy"), "localhost,127.0.0.1,::1",
                err) < 0 ||
        set_all(host, plan, "proxy", CH_LIST("NODE_USE_ENV_PROXY"), "1", err) < 0 ||
        set_all(host, plan, "trust", bundle_variables, TRUST_PATH TRUST_BUNDLE, err) < 0)
        return -1;
    return set_java(host, plan, err);
}
