noinst_LTLIBRARIES += %D%/liblink.la
%C%_liblink_la_SOURCES = \
	%D%/command.c %D%/gates.c %D%/link.c %D%/link.h %D%/private.h %D%/share_probe.c \
	core/guest/wire.c

pkglibexec_PROGRAMS += %D%/stream-relay
%C%_stream_relay_SOURCES = \
	%D%/caller.c %D%/caller.h %D%/relay.c %D%/relay.h %D%/relay_main.c core/guest/mux.c
%C%_stream_relay_CPPFLAGS = $(AM_CPPFLAGS) $(SECCOMP_CFLAGS)
%C%_stream_relay_LDADD = %D%/liblink.la $(CONFINE_LIB) $(UTIL) $(SECCOMP_LIBS)

FUZZ_TARGETS += stream
stream_FUZZ_FILES = %D%/relay.c core/guest/mux.c core/guest/wire.c

if HAVE_CMOCKA
check_PROGRAMS += tests/unit/link_test
TESTS += tests/unit/link_test
tests_unit_link_test_SOURCES = tests/unit/link_test.c %D%/relay.c core/guest/mux.c
tests_unit_link_test_LDADD = %D%/liblink.la $(UTIL) $(CMOCKA_LIBS)

if LINUX
check_PROGRAMS += tests/unit/caller_test
TESTS += tests/unit/caller_test
tests_unit_caller_test_SOURCES = tests/unit/caller_test.c %D%/caller.c
tests_unit_caller_test_CPPFLAGS = $(AM_CPPFLAGS) $(SECCOMP_CFLAGS)
tests_unit_caller_test_LDADD = $(UTIL) $(SECCOMP_LIBS) $(CMOCKA_LIBS)
endif
endif
