if PLUGIN_VARIANTS
plugin_LTLIBRARIES += %D%/variants.la
%C%_variants_la_SOURCES = %D%/variants.c %D%/catalogue.c %D%/catalogue.h %D%/project.c \
	%D%/project.h %D%/recipes.c %D%/recipes.h
%C%_variants_la_LDFLAGS = $(PLUGIN_LDFLAGS)
%C%_variants_la_LIBADD = $(IMAGE_STORE_LIB) $(JSON_LIB) $(UTIL)

variantsdir = $(pkgdatadir)/variants
dist_variants_DATA = %D%/variants.ini

# A recipe is a folder, which is also the context of its build.
recipe_basedir = $(pkgdatadir)/images/base
dist_recipe_base_DATA = contrib/images/base/Containerfile \
	contrib/images/base/add-conda \
	contrib/images/base/add-debian \
	contrib/images/base/python.json \
	contrib/images/base/typescript.json
recipe_csharp_lsdir = $(pkgdatadir)/images/csharp-ls
dist_recipe_csharp_ls_DATA = contrib/images/csharp-ls/Containerfile \
	contrib/images/csharp-ls/csharp.json
recipe_dotnetdir = $(pkgdatadir)/images/dotnet
dist_recipe_dotnet_DATA = contrib/images/dotnet/Containerfile
recipe_golangdir = $(pkgdatadir)/images/golang
dist_recipe_golang_DATA = contrib/images/golang/Containerfile \
	contrib/images/golang/go.json
recipe_javadir = $(pkgdatadir)/images/java
dist_recipe_java_DATA = contrib/images/java/Containerfile \
	contrib/images/java/java.json
recipe_playwrightdir = $(pkgdatadir)/images/playwright
dist_recipe_playwright_DATA = contrib/images/playwright/Containerfile
recipe_rustdir = $(pkgdatadir)/images/rust
dist_recipe_rust_DATA = contrib/images/rust/Containerfile \
	contrib/images/rust/rust.json
endif

# Needs root and the package mirrors, and takes minutes for each variant. See docs/images.md.
EXTRA_DIST += tests/images

check-images: stage
	$(STAGED) nice $(srcdir)/tests/images/check $(VARIANTS)

.PHONY: check-images
