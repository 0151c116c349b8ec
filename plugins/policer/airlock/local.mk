if PLUGIN_AIRLOCK
AIRLOCK_RULES_FILES = \
	%D%/rules/address.c %D%/rules/address.h \
	%D%/rules/channel.c %D%/rules/channel.h \
	%D%/rules/graphql.c %D%/rules/graphql.h %D%/rules/graphql_github.c \
	%D%/rules/graphql_parse.c %D%/rules/graphql_parse.h \
	%D%/rules/judge.c %D%/rules/rules.c %D%/rules/rules.h \
	%D%/rules/preset_list.c %D%/rules/preset_list.h \
	%D%/rules/path.c %D%/rules/url.c %D%/rules/url.h

# The parts of the proxy that touch no socket.
AIRLOCK_JUDGING_FILES = \
	%D%/proxy/authority.c %D%/proxy/authority.h %D%/proxy/trust.c \
	%D%/proxy/upstream_proxy.c %D%/proxy/upstream_proxy.h \
	%D%/proxy/credentials.c %D%/proxy/credentials.h \
	%D%/proxy/decompress.c %D%/proxy/decompress.h %D%/proxy/framed.c %D%/proxy/framed.h \
	%D%/proxy/range.c %D%/proxy/range.h %D%/proxy/redact.c %D%/proxy/redact.h \
	%D%/proxy/graphql_request.c %D%/proxy/responses.c %D%/proxy/watchers.c \
	%D%/proxy/proxy.h %D%/proxy/record.c %D%/proxy/requests.c \
	%D%/proxy/tls.c %D%/proxy/tls.h

noinst_LTLIBRARIES += %D%/librules.la
%C%_librules_la_SOURCES = $(AIRLOCK_RULES_FILES)

plugin_LTLIBRARIES += %D%/airlock.la
%C%_airlock_la_SOURCES = \
	%D%/presets/answer.c %D%/presets/ask.c %D%/presets/presets.c %D%/presets/presets.h \
	%D%/airlock.c %D%/airlock.h %D%/allow.c %D%/commands.c %D%/effects.c %D%/engine_network.c \
	%D%/github.c %D%/watch.c %D%/watch_screen.c %D%/watch_screen.h \
	%D%/environment.c %D%/in_force.c %D%/launch.c %D%/learn.c %D%/network_file.c %D%/secrets.c
%C%_airlock_la_LDFLAGS = $(PLUGIN_LDFLAGS)
%C%_airlock_la_LIBADD = %D%/librules.la plugins/common/store/libstore.la $(JSON_LIB) $(GIT) $(UTIL)

presetsdir = $(pkgdatadir)/presets
dist_presets_DATA = \
	%D%/presets/ask/apt.sh %D%/presets/ask/cargo.sh %D%/presets/ask/common.sh \
	%D%/presets/ask/conda.sh %D%/presets/ask/go.sh %D%/presets/ask/gradle.sh \
	%D%/presets/ask/maven.sh %D%/presets/ask/npm.sh %D%/presets/ask/nuget.sh \
	%D%/presets/ask/pip.sh %D%/presets/ask/rubygems.sh

pkglibexec_PROGRAMS += %D%/airlock-probe
%C%_airlock_probe_SOURCES = %D%/presets/probe.c
%C%_airlock_probe_CPPFLAGS = $(AM_CPPFLAGS) $(CURL_CFLAGS)
%C%_airlock_probe_LDADD = %D%/librules.la $(JSON_LIB) $(UTIL) $(CURL_LIBS)

pkglibexec_PROGRAMS += %D%/airlock-proxy
%C%_airlock_proxy_SOURCES = $(AIRLOCK_JUDGING_FILES) $(HTTP2_SOURCE_FILES) \
	%D%/proxy/dial.c %D%/proxy/main.c %D%/proxy/resolver.c %D%/proxy/resolver.h
%C%_airlock_proxy_CPPFLAGS = $(AM_CPPFLAGS) $(EVENT_CFLAGS) $(OPENSSL_CFLAGS) \
	$(NGHTTP2_CFLAGS) $(DECOMPRESSORS_CFLAGS)
%C%_airlock_proxy_LDADD = %D%/librules.la $(HTTP_RELAY_LIB) $(JSON_LIB) $(CONFINE_LIB) $(UTIL) \
	$(OPENSSL_LIBS) $(NGHTTP2_LIBS) $(DECOMPRESSORS_LIBS) -lpthread

FUZZ_TARGETS += airlock airlock_rules airlock_graphql airlock_responses http2
airlock_rules_FUZZ_FILES = $(AIRLOCK_RULES_FILES) $(JSON_SOURCE_FILES)
airlock_rules_FUZZ_FLAGS = $(CJSON_LIBS)
airlock_FUZZ_FILES = $(airlock_rules_FUZZ_FILES) $(AIRLOCK_JUDGING_FILES) $(HTTP_RELAY_SOURCE_FILES)
airlock_FUZZ_FLAGS = $(EVENT_CFLAGS) $(HTTP_CFLAGS) $(OPENSSL_CFLAGS) \
	$(DECOMPRESSORS_CFLAGS) $(DECOMPRESSORS_LIBS) \
	$(EVENT_LIBS) $(HTTP_LIBS) $(OPENSSL_LIBS) $(CJSON_LIBS)
airlock_graphql_FUZZ_FILES = $(airlock_rules_FUZZ_FILES)
airlock_graphql_FUZZ_FLAGS = $(CJSON_LIBS)
airlock_responses_FUZZ_FILES = %D%/proxy/decompress.c %D%/proxy/framed.c %D%/proxy/redact.c \
	plugins/common/http/buffer.c
airlock_responses_FUZZ_FLAGS = $(EVENT_CFLAGS) $(DECOMPRESSORS_CFLAGS) $(DECOMPRESSORS_LIBS)
http2_FUZZ_FILES = $(HTTP_RELAY_SOURCE_FILES) $(HTTP2_SOURCE_FILES)
http2_FUZZ_FLAGS = $(EVENT_CFLAGS) $(HTTP_CFLAGS) $(NGHTTP2_CFLAGS) \
	$(EVENT_LIBS) $(HTTP_LIBS) $(NGHTTP2_LIBS)

if HAVE_CMOCKA
check_PROGRAMS += tests/unit/airlock_rules_test
TESTS += tests/unit/airlock_rules_test
tests_unit_airlock_rules_test_LDADD = %D%/librules.la $(JSON_LIB) $(UTIL) $(CMOCKA_LIBS)
check_PROGRAMS += tests/unit/graphql_test
TESTS += tests/unit/graphql_test
tests_unit_graphql_test_LDADD = $(tests_unit_airlock_rules_test_LDADD)
endif
endif
