CONFINE_LIB = %D%/libconfine.la

noinst_LTLIBRARIES += %D%/libconfine.la
%C%_libconfine_la_SOURCES = %D%/confine.c %D%/confine.h
%C%_libconfine_la_CPPFLAGS = $(AM_CPPFLAGS) $(SECCOMP_CFLAGS)
%C%_libconfine_la_LIBADD = $(SECCOMP_LIBS)
