IMAGE_STORE_LIB = %D%/libimagestore.la
noinst_LTLIBRARIES += %D%/libimagestore.la
%C%_libimagestore_la_SOURCES = %D%/default.h %D%/layout.h %D%/names.c %D%/names.h \
	%D%/build.c %D%/build.h %D%/pull.c %D%/pull.h \
	%D%/source.c %D%/source.h %D%/store.c %D%/store.h

if LINUX
pkglibexec_PROGRAMS += %D%/unpack-image
%C%_unpack_image_SOURCES = %D%/unpack/main.c %D%/unpack/layer.c %D%/unpack/layer.h \
	%D%/unpack/reader.c %D%/unpack/reader.h
%C%_unpack_image_CPPFLAGS = $(AM_CPPFLAGS) $(ARCHIVE_CFLAGS)
%C%_unpack_image_LDADD = $(JSON_LIB) $(CONFINE_LIB) $(UTIL) $(ARCHIVE_LIBS)
endif
