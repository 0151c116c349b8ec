noinst_LTLIBRARIES += %D%/libtree.la
%C%_libtree_la_SOURCES = \
	%D%/mounts.c %D%/mounts.h \
	%D%/search.c %D%/search.h \
	%D%/watch.c %D%/watch.h
TREE = %D%/libtree.la
