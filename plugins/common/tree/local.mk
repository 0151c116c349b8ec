noinst_LTLIBRARIES += %D%/libtree.la
%C%_libtree_la_SOURCES = \
	%D%/hidden.c %D%/hidden.h \
	%D%/mounts.c %D%/mounts.h \
	%D%/search.c %D%/search.h \
	%D%/watch.c %D%/watch.h
TREE = %D%/libtree.la

if HAVE_CMOCKA
check_PROGRAMS += tests/unit/paths_test
TESTS += tests/unit/paths_test
tests_unit_paths_test_SOURCES = tests/unit/paths_test.c
tests_unit_paths_test_LDADD = $(TREE) $(GIT) $(UTIL) $(CMOCKA_LIBS)
endif
