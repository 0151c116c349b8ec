JSON_LIB = %D%/libjson.la
JSON_SOURCE_FILES = \
	%D%/json.c %D%/json.h %D%/parse.c \
	%D%/log.c %D%/log.h \
	%D%/rules_file.c %D%/rules_file.h

noinst_LTLIBRARIES += %D%/libjson.la
%C%_libjson_la_SOURCES = $(JSON_SOURCE_FILES)
%C%_libjson_la_LIBADD = $(CJSON_LIBS)

if HAVE_CMOCKA
check_PROGRAMS += tests/unit/json_test
TESTS += tests/unit/json_test
tests_unit_json_test_LDADD = $(JSON_LIB) $(UTIL) $(CMOCKA_LIBS)
endif
