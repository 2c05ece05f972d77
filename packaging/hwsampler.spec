# SPDX-License-Identifier: GPL-2.0 OR MIT
#
# packaging/rpm builds this, from an archive of "make dist".

# The programs are stripped already, and may be for another machine.
%global __os_install_post %{nil}
%global debug_package %{nil}
%global _build_id_links none
# RHEL 8's rpm can unpack this.
%global _binary_payload w1.xzdio

Name: hwsampler
Version: %{tools_version}
Release: 1
Summary: System-wide profiler with the commands of OProfile
License: MIT OR Apache-2.0
Group: Development/Tools
Packager: The hwsampler authors <hwsampler@example.org>
Source: hwsampler-%{version}-%{tools_machine}.tar.gz
Conflicts: oprofile
AutoReqProv: no

%description
It takes its samples from the sampling facility of IBM Z, from performance
counters or from a timer. The commands are static programs, and sample through
the perf events of any kernel from Linux 4.18 on.

%prep
%setup -q -n hwsampler-%{version}-%{tools_machine}

%build

%install
mkdir -p %{buildroot}/usr/lib/systemd/system
cp -a bin share %{buildroot}/usr
gzip -9n %{buildroot}/usr/share/man/man1/*
sed s,/usr/local/,/usr/, lib/systemd/system/oprofiled.service >%{buildroot}/usr/lib/systemd/system/oprofiled.service

%files
/usr/bin/*
/usr/lib/systemd/system/oprofiled.service
/usr/share/bash-completion/completions/*
/usr/share/fish/vendor_completions.d/*
/usr/share/zsh/site-functions/*
%doc /usr/share/doc/hwsampler
%doc /usr/share/man/man1/*

%changelog
* Wed Dec 30 2026 The hwsampler authors <hwsampler@example.org> - %{tools_version}-1
- The changes are in CHANGELOG.md of the source.
