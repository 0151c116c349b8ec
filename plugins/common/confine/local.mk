CONFINE_LIB = %D%/libconfine.la

noinst_LTLIBRARIES += %D%/libconfine.la
%C%_libconfine_la_SOURCES = %D%/confine.c %D%/confine.h
%C%_libconfine_la_CPPFLAGS = $(AM_CPPFLAGS) $(SECCOMP_CFLAGS)
%C%_libconfine_la_LIBADD = $(SECCOMP_LIBS)

if LINUX
if HAVE_CMOCKA
check_PROGRAMS += tests/unit/confine_test
TESTS += tests/unit/confine_test
tests_unit_confine_test_LDADD = $(CONFINE_LIB) $(UTIL) $(CMOCKA_LIBS)
endif
endif
