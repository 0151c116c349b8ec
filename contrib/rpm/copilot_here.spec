Name:           copilot_here
Version:        2026.12.25
Release:        1%{?dist}
Summary:        Sandbox launcher for coding agents
License:        MIT
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  gcc
BuildRequires:  glibc-static
BuildRequires:  libtool-ltdl-devel
BuildRequires:  make
BuildRequires:  pkgconfig(cmocka)
BuildRequires:  pkgconfig(inih)
BuildRequires:  pkgconfig(libcjson)
BuildRequires:  pkgconfig(libcurl)
BuildRequires:  pkgconfig(libbrotlidec)
BuildRequires:  pkgconfig(libevent_core)
BuildRequires:  pkgconfig(libnghttp2)
BuildRequires:  pkgconfig(libzstd)
BuildRequires:  pkgconfig(libllhttp)
BuildRequires:  pkgconfig(libmd)
BuildRequires:  pkgconfig(libarchive)
BuildRequires:  pkgconfig(libseccomp)
BuildRequires:  pkgconfig(openssl) >= 3.0
BuildRequires:  pkgconfig(zlib)

Requires:       (bubblewrap or podman or moby-engine or docker-ce)
Recommends:     git-core
Recommends:     npm
Recommends:     skopeo
Recommends:     (slirp4netns or passt)
Suggests:       gh
Suggests:       qemu-kvm-core
Suggests:       virtiofsd

# Plugins are loaded by path, and are nobody's libraries.
%global __provides_exclude_from ^%{_libdir}/%{name}/

%description
copilot_here runs GitHub Copilot CLI, Claude Code, Codex, Gemini CLI or
opencode in a sandbox that sees the current project and little else. It uses
Docker, Podman or bubblewrap, and can hold the agent to a list of hosts while
its credentials stay outside.

%package devel
Summary:        Files for writing copilot_here plugins
Requires:       %{name}%{?_isa} = %{version}-%{release}

%description devel
The header, the pkg-config file and the documentation for writing a
copilot_here plugin.

%prep
%autosetup

%build
%configure --docdir=%{_docdir}/%{name}
%make_build

%install
%make_install

%check
%make_build check-units

%files
%license LICENSE
%dir %{_docdir}/%{name}
%doc %{_docdir}/%{name}/*.md
%{_bindir}/copilot_*
%{_libdir}/%{name}/
%{_libexecdir}/%{name}/
%{_datadir}/%{name}/
%{_mandir}/man[15]/copilot_*

%files devel
%doc %{_docdir}/%{name}/examples/
%{_includedir}/%{name}/
%{_libdir}/lib%{name}_util.a
%{_libdir}/pkgconfig/%{name}*.pc
%{_mandir}/man3/copilot_*

%changelog
* Fri Dec 25 2026 The copilot_here authors - 2026.12.25-1
- Initial release
