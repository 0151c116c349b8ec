noinst_LTLIBRARIES += %D%/libgit.la
%C%_libgit_la_SOURCES = \
	%D%/carry.c %D%/carry.h \
	%D%/command.c %D%/command.h \
	%D%/config.c %D%/config.h %D%/syntax.c \
	%D%/effective.c %D%/effective.h \
	%D%/glob.c %D%/glob.h \
	%D%/programs.c %D%/programs.h \
	%D%/marks.c %D%/marks.h \
	%D%/repository.c %D%/repository.h \
	%D%/take_back.c %D%/take_back.h
GIT = %D%/libgit.la

FUZZ_TARGETS += git_config glob
git_config_FUZZ_FILES = %D%/syntax.c
glob_FUZZ_FILES = %D%/glob.c

if HAVE_CMOCKA
check_PROGRAMS += tests/unit/git_config_test
TESTS += tests/unit/git_config_test
tests_unit_git_config_test_SOURCES = tests/unit/git_config_test.c
tests_unit_git_config_test_LDADD = $(GIT) $(UTIL) $(CMOCKA_LIBS)
endif
