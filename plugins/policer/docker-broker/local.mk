if PLUGIN_DOCKER_BROKER
BROKER_RULES_FILES = %D%/protocol.h %D%/reference.c %D%/reference.h %D%/rules.c %D%/rules.h
BROKER_JUDGE_FILES = $(BROKER_RULES_FILES) \
	%D%/judge/containers.c \
	%D%/judge/context.c %D%/judge/context.h \
	%D%/judge/masks.c %D%/judge/masks.h \
	%D%/judge/dockerfile.c %D%/judge/dockerfile.h \
	%D%/judge/endpoints.c %D%/judge/endpoints.h \
	%D%/judge/fields.c %D%/judge/fields.h %D%/judge/schemas.c \
	%D%/judge/images.c %D%/judge/images.h \
	%D%/judge/mounts.c \
	%D%/judge/networks.c \
	%D%/judge/outbound.c %D%/judge/outbound.h \
	%D%/judge/owner.c %D%/judge/owner.h \
	%D%/judge/seal.c %D%/judge/seal.h \
	%D%/judge/sources.c %D%/judge/sources.h \
	%D%/judge/target.c %D%/judge/target.h \
	%D%/judge/review.c %D%/judge/review.h \
	%D%/judge/view.c %D%/judge/view.h

plugin_LTLIBRARIES += %D%/docker-broker.la
%C%_docker_broker_la_SOURCES = $(BROKER_RULES_FILES) \
	%D%/idle_sandboxes.c %D%/plugin.c %D%/plugin.h %D%/program.c %D%/service.c %D%/settings.c
%C%_docker_broker_la_LDFLAGS = $(PLUGIN_LDFLAGS)
%C%_docker_broker_la_LIBADD = $(JSON_LIB) $(UTIL)

noinst_LTLIBRARIES += %D%/libjudge.la
%C%_libjudge_la_SOURCES = $(BROKER_JUDGE_FILES)
%C%_libjudge_la_CPPFLAGS = $(AM_CPPFLAGS) $(ZLIB_CFLAGS)
%C%_libjudge_la_LIBADD = $(ZLIB_LIBS)

pkglibexec_PROGRAMS += %D%/docker-broker
%C%_docker_broker_SOURCES = %D%/serve/broker.h \
	%D%/serve/answers.c %D%/serve/cleanup.c %D%/serve/engine.c %D%/serve/exchanges.c \
	%D%/serve/gates.c %D%/serve/gateways.c %D%/serve/main.c %D%/serve/orders.c %D%/serve/forwardings.c
%C%_docker_broker_CPPFLAGS = $(AM_CPPFLAGS) $(EVENT_CFLAGS)
%C%_docker_broker_LDADD = %D%/libjudge.la $(HTTP_RELAY_LIB) $(JSON_LIB) $(CONFINE_LIB) $(UTIL)

if HAVE_CMOCKA
check_PROGRAMS += tests/unit/broker_test
TESTS += tests/unit/broker_test
tests_unit_broker_test_SOURCES = tests/unit/broker_test.c tests/unit/broker_engine.h
tests_unit_broker_test_LDADD = %D%/libjudge.la $(JSON_LIB) $(UTIL) $(CMOCKA_LIBS)
endif

FUZZ_TARGETS += broker
broker_FUZZ_FILES = $(BROKER_JUDGE_FILES) $(JSON_SOURCE_FILES)
broker_FUZZ_FLAGS = $(CJSON_LIBS) $(ZLIB_CFLAGS) $(ZLIB_LIBS)
endif
