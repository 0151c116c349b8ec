#include "authority.h"

#include "../rules/address.h"
#include "util/digest.h"
#include "util/text.h"

#include <openssl/x509v3.h>

enum {
    DAYS_BEFORE = 2, /* a sandbox's clock may be behind */
    DAYS_AFTER = 365,
};

typedef struct extension {
    int nid;
    const char *value;
} extension;

static bool add_extensions(X509 *certificate, X509 *issuer, const extension *extensions)
{
    X509V3_CTX context;
    X509V3_set_ctx(&context, issuer, certificate, NULL, NULL, 0);
    X509V3_set_ctx_nodb(&context);
    for (; extensions->nid; extensions++) {
        X509_EXTENSION *made =
            X509V3_EXT_conf_nid(NULL, &context, extensions->nid, extensions->value);
        bool added = made && X509_add_ext(certificate, made, -1);
        X509_EXTENSION_free(made);
        if (!added)
            return false;
    }
    return true;
}

/* Makes a certificate that the authority signs. The first one, the authority's own, is
 * self-signed. */
static X509 *sign(const run_authority *ca, const char *name, EVP_PKEY *key,
                  const extension *extensions)
{
    X509 *made = X509_new(), *issuer = ca->certificate ? ca->certificate : made;
    CH_AUTO char *serial = ch_random_hex(15);
    if (made && X509_set_version(made, X509_VERSION_3) &&
        ASN1_INTEGER_set_uint64(X509_get_serialNumber(made), strtoull(serial, NULL, 16) + 1) &&
        X509_time_adj_ex(X509_getm_notBefore(made), -DAYS_BEFORE, 0, NULL) &&
        X509_time_adj_ex(X509_getm_notAfter(made), DAYS_AFTER, 0, NULL) &&
        X509_NAME_add_entry_by_NID(X509_get_subject_name(made), NID_commonName, MBSTRING_ASC,
                                   (const unsigned char *)name, (int)strnlen(name, ub_common_name),
                                   -1, 0) &&
        X509_set_issuer_name(made, X509_get_subject_name(issuer)) && X509_set_pubkey(made, key) &&
        add_extensions(made, issuer, extensions) && X509_sign(made, ca->key, EVP_sha256()))
        return made;
    X509_free(made);
    return NULL;
}

int authority_create(run_authority *ca, ch_error *err)
{
    static const extension extensions[] = {
        {NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
        {NID_key_usage, "critical,keyCertSign,cRLSign"},
        {NID_subject_key_identifier, "hash"},
        {0},
    };
    CH_AUTO char *id = ch_random_hex(8);
    CH_AUTO char *name = ch_format("copilot_here Airlock %s", id);
    ca->key = EVP_EC_gen("P-256");
    ca->certificate = ca->key ? sign(ca, name, ca->key, extensions) : NULL;
    return ca->certificate ? 0 : ch_fail(err, "OpenSSL cannot make a P-256 certificate");
}

X509 *authority_issue(run_authority *ca, const char *host)
{
    for (size_t i = 0; i < AUTHORITY_CACHE; i++)
        if (ch_equal(ca->issued[i].host, host))
            return ca->issued[i].certificate;

    ip_address address;
    CH_AUTO char *name = ch_format("%s:%s", address_parse(host, &address) ? "IP" : "DNS", host);
    const extension extensions[] = {
        {NID_basic_constraints, "critical,CA:FALSE"},
        {NID_key_usage, "critical,digitalSignature"},
        {NID_ext_key_usage, "serverAuth"},
        {NID_subject_alt_name, name},
        {NID_subject_key_identifier, "hash"},
        {NID_authority_key_identifier, "keyid:always"},
        {0},
    };
    if (!ca->host_key)
        ca->host_key = EVP_EC_gen("P-256");
    X509 *certificate = ca->host_key ? sign(ca, host, ca->host_key, extensions) : NULL;
    if (certificate) {
        size_t slot = ca->next++ % AUTHORITY_CACHE;
        free(ca->issued[slot].host);
        X509_free(ca->issued[slot].certificate);
        ca->issued[slot].host = ch_copy(host);
        ca->issued[slot].certificate = certificate;
    }
    return certificate;
}

void authority_free(run_authority *ca)
{
    for (size_t i = 0; i < AUTHORITY_CACHE; i++) {
        free(ca->issued[i].host);
        X509_free(ca->issued[i].certificate);
    }
    X509_free(ca->certificate);
    EVP_PKEY_free(ca->key);
    EVP_PKEY_free(ca->host_key);
}
