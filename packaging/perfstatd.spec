Name:           perfstatd
Version:        0.1.0
Release:        1%{?dist}
Summary:        Daemon that keeps performance counters and samplers running
# No licence is granted yet: the project has not chosen one. Those of the page's libraries are in page-licenses.txt.
License:        LicenseRef-None-Granted
# From "meson dist", which puts the page's libraries in it.
Source0:        %{name}-%{version}.tar.xz
ExclusiveArch:  x86_64 aarch64

BuildRequires:  binutils-devel
BuildRequires:  clang
BuildRequires:  gcc
BuildRequires:  libdeflate-devel
BuildRequires:  libpfm-devel
BuildRequires:  libunistring-devel
BuildRequires:  meson
BuildRequires:  pkgconfig(cmocka)
BuildRequires:  pkgconfig(gnutls)
BuildRequires:  pkgconfig(inih)
BuildRequires:  pkgconfig(jansson)
BuildRequires:  pkgconfig(libbpf) >= 1.0
BuildRequires:  pkgconfig(libcap)
BuildRequires:  pkgconfig(libdw)
BuildRequires:  pkgconfig(libelf)
BuildRequires:  pkgconfig(liblzma)
BuildRequires:  pkgconfig(libmicrohttpd)
BuildRequires:  pkgconfig(libsystemd)
BuildRequires:  pkgconfig(libxxhash)
BuildRequires:  pkgconfig(libzstd)
BuildRequires:  systemd-rpm-macros
Requires(post): systemd
# Loaded by dlopen().
Recommends:     libpfm

%global units perfstatd.service perfstatd.socket perfstatd-http.socket perfstatd-opener.service perfstatd-opener.socket

%description
perfstatd counts hardware and software events for each CPU, service and pod,
and keeps a day of call stacks. It serves them as Prometheus text, JSON, pprof
profiles and a web page. perfstatctl shows and changes what it counts while it
runs.

%prep
%autosetup

%build
%meson
%meson_build

%install
%meson_install
install -D -m 644 packaging/perfstatd.conf %{buildroot}%{_sysconfdir}/perfstatd/perfstatd.conf
install -d %{buildroot}%{_sysconfdir}/perfstatd/perfstatd.conf.d
install -D -m 644 -t %{buildroot}%{_datadir}/doc/perfstatd README.md CHANGELOG.md docs/*.md

%check
%meson_test

%post
systemd-sysusers perfstatd.conf
# The bus's policy names the new user.
systemctl reload dbus.service >/dev/null 2>&1 || :
%systemd_post perfstatd.service perfstatd.socket

%preun
%systemd_preun %{units}

%postun
%systemd_postun_with_restart perfstatd.service

%files
%{_bindir}/perfstatctl
%{_bindir}/perfstatd
%{_libexecdir}/perfstatd-opener
%{_prefix}/lib/systemd/system/perfstatd*
%{_prefix}/lib/sysusers.d/perfstatd.conf
%{_datadir}/bash-completion/completions/perfstatctl
%{_datadir}/dbus-1/system.d/io.perfstatd.Daemon1.conf
%{_datadir}/perfstatd/
%doc %{_datadir}/doc/perfstatd/
%{_mandir}/man1/perfstatctl.1*
%{_mandir}/man5/perfstatd.conf.5*
%{_mandir}/man8/perfstatd.8*
%dir %{_sysconfdir}/perfstatd
%dir %{_sysconfdir}/perfstatd/perfstatd.conf.d
%config(noreplace) %{_sysconfdir}/perfstatd/perfstatd.conf
