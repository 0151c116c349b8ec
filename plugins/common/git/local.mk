noinst_LTLIBRARIES += %D%/libgit.la
%C%_libgit_la_SOURCES = \
	%D%/command.c %D%/command.h \
	%D%/config.c %D%/config.h %D%/syntax.c \
	%D%/glob.c %D%/glob.h \
	%D%/repository.c %D%/repository.h
GIT = %D%/libgit.la
