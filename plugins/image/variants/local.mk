EXTRA_DIST += plugins/common/image/default.h

if PLUGIN_VARIANTS
plugin_LTLIBRARIES += %D%/variants.la
%C%_variants_la_SOURCES = %D%/variants.c %D%/catalogue.c %D%/catalogue.h %D%/project.c \
	%D%/project.h %D%/pull.c %D%/pull.h %D%/recipes.c %D%/recipes.h
%C%_variants_la_LDFLAGS = $(PLUGIN_LDFLAGS)
%C%_variants_la_LIBADD = $(UTIL)

variantsdir = $(pkgdatadir)/variants
dist_variants_DATA = %D%/variants.ini
endif
