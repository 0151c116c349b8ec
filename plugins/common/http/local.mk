if HTTP_RELAY
HTTP_RELAY_LIB = %D%/libhttp.la
HTTP_RELAY_SOURCE_FILES = \
	%D%/bodies.c \
	%D%/buffer.c %D%/buffer.h \
	%D%/connection.c %D%/connection.h \
	%D%/fetch.c %D%/fetch.h \
	%D%/message.c %D%/message.h \
	%D%/parser.h \
	%D%/phases.c \
	%D%/pool.c \
	%D%/reader.c %D%/reader.h \
	%D%/relay.c %D%/relay.h \
	%D%/stream.c %D%/stream.h \
	%D%/upstream.c \
	%D%/verdicts.c
# A program that wants HTTP/2 compiles these too, and links nghttp2.
HTTP2_SOURCE_FILES = \
	%D%/http2.h %D%/http2_private.h \
	%D%/http2_frames.c %D%/http2_heads.c %D%/http2_session.c %D%/http2_stream.c

noinst_LTLIBRARIES += %D%/libhttp.la
%C%_libhttp_la_SOURCES = $(HTTP_RELAY_SOURCE_FILES)
%C%_libhttp_la_CPPFLAGS = $(AM_CPPFLAGS) $(EVENT_CFLAGS) $(HTTP_CFLAGS)
%C%_libhttp_la_LIBADD = $(EVENT_LIBS) $(HTTP_LIBS)

if HAVE_CMOCKA
check_PROGRAMS += tests/unit/relay_test
TESTS += tests/unit/relay_test
tests_unit_relay_test_CPPFLAGS = $(AM_CPPFLAGS) $(EVENT_CFLAGS)
tests_unit_relay_test_LDADD = $(HTTP_RELAY_LIB) $(UTIL) $(CMOCKA_LIBS)
endif
endif
