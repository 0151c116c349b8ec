EXTRA_DIST += %D%/build %D%/check-layers %D%/lint %D%/packages %D%/run %D%/test \
	%D%/debian %D%/homebrew %D%/rpm .clang-format .clang-tidy .flake8 .gitignore

TARBALL = $(distdir).tar.gz
# Where the release's tarball is published, for the Homebrew formula.
TARBALL_URL = file://$(abs_builddir)/$(TARBALL)

deb: dist
	rm -rf packages/deb
	$(MKDIR_P) packages/deb
	cp $(TARBALL) packages/deb/copilot-here_$(VERSION).orig.tar.gz
	tar -xzf $(TARBALL) -C packages/deb
	cd packages/deb/$(distdir) && cp -R contrib/debian debian && \
		env -u MAKEFLAGS -u MAKELEVEL dpkg-buildpackage --no-sign

rpm: dist
	env -u MAKEFLAGS -u MAKELEVEL \
		rpmbuild -ta $(RPMBUILD_FLAGS) --define "_topdir $(abs_builddir)/packages/rpm" $(TARBALL)

formula: dist
	$(MKDIR_P) packages
	digest=$$(openssl dgst -sha256 -r $(TARBALL)) && \
	sed -e 's|[@]URL@|$(TARBALL_URL)|' -e "s|[@]SHA256@|$${digest%% *}|" \
		$(srcdir)/%D%/homebrew/copilot-here.rb.in >packages/copilot-here.rb

# These need root and the package mirrors, and take minutes each. See docs/packaging.md.
PACKAGE_CHECKS = check-deb-bookworm check-deb-trixie check-rpm check-tarball check-clone \
	check-reproducible

check-packages: $(PACKAGE_CHECKS)

$(PACKAGE_CHECKS): dist
	$(srcdir)/tests/packaging/check $(@:check-%=%) $(TARBALL)

.PHONY: deb rpm formula check-packages $(PACKAGE_CHECKS)
