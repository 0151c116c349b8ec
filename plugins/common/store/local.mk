noinst_LTLIBRARIES += %D%/libstore.la
%C%_libstore_la_SOURCES = \
	%D%/fill.c \
	%D%/npm.c %D%/npm.h \
	%D%/platform.c %D%/platform.h \
	%D%/side.c %D%/side.h \
	%D%/store.c %D%/store.h
%C%_libstore_la_LIBADD = $(CJSON_LIBS)
