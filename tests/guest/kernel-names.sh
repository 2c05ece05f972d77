# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# Without a vmlinux, the kernel, the vDSO and modules that come and go all get their names.
# vm: --icount --cpus 1

. /share/guest.sh

S=/var/lib/oprofile
in_module() { opreport -l -n "$@" 2>/dev/null | grep -E ' (spinner::spin|twirler::twirl)$' | sum; }
start_of() { awk -v name="$1" '$1 == name { print $6 }' /proc/modules; }
take_turns() {
	insmod /share/external/spinner.ko
	first=$(start_of spinner)
	"$@"
	rmmod spinner
	insmod /share/external/twirler.ko
	equal "the second module's address" "$(start_of twirler)" "$first"
	"$@"
	rmmod twirler
}

opcontrol --no-vmlinux --event=HWSAMPLING:123457 --start
./program 0 --yields 20000
workloads/lives-a clocks 20
take_turns opcontrol --dump
opcontrol --save=first
check_yields 20000 session:first
# Each of the 200,000 calls takes from 5 to 9 instructions in the entry function.
within "the vDSO's" "$(opreport -l -n session:first | grep -F '[vdso]' | grep clock_gettime | sum)" \
	"$(hardware_samples 1e6 123457)" "$(hardware_samples 1.8e6 123457)"
spun=$(in_module session:first spinner)
within "spinner's" "$spun" 1000 3000
within "twirler's" "$(in_module session:first twirler)" "$spun * 0.98" "$spun * 1.02"

# An archive has the names too, and nothing tells where the kernel lies.
oparchive -o /tmp/archive session:first
equal "in an archive" "$(opreport -l -n archive:/tmp/archive session:first | md5sum)" \
	"$(opreport -l -n session:first | md5sum)"
lacks "$(opreport -d session:first no-vmlinux spinner && zcat $S/symbols/* && cat $S/samples/first/stats/*.json)" \
	"$(awk '$3 == "_stext" { print substr($1, 6, 6) }' /proc/kallsyms)[0-9a-f]{5}"

# A compressed file gives names too, but only if it is the build that ran.
mkdir /tmp/right /tmp/wrong
gzip </share/external/spinner.ko >/tmp/right/spinner.ko.gz
cp /share/external/twirler.ko /tmp/wrong/spinner.ko
rm -r $S/symbols
equal "from a compressed file" "$(in_module session:first spinner -p /tmp/wrong,/tmp/right)" "$spun"
equal "from another build" "$(in_module session:first spinner -p /tmp/wrong || true)" 0
contains "$(opreport -l -n session:first oprofile 2>&1)" 'oprofile::'

# Modules that the daemon has never seen keep their own counts.
paused take_turns true
opcontrol --shutdown
for module in spinner twirler; do
	within "unseen $module" "$(reported $module)" "$spun * 0.98" "$spun * 1.02"
done
equal "names for them" "$(in_module -p /share/external || true)" 0

# Init code has names, though it has gone before the daemon can look, and even if the load fails.
opcontrol --reset
opcontrol --start
paused sh -ec 'insmod /share/external/slow_init.ko; rmmod slow_init; ! insmod /share/external/slow_init.ko error=-19'
take_turns true
opcontrol --shutdown
# Each turn of its loop takes one or two instructions, and busybox tries a failed load twice.
within "the init function's" "$(opreport -l -n | grep -F '[init:slow_init]' | grep ' slow_init_spin$' | sum)" \
	"$(hardware_samples 39e6 123457)" "$(hardware_samples 121e6 123457)"
lacks "$(opreport -l -n)" 'no-vmlinux +\(no symbols\)'

# Hidden addresses cost names, not counts.
echo 2 >/proc/sys/kernel/kptr_restrict
opcontrol --reset
opcontrol --start
./program 0 --yields 20000
take_turns opcontrol --dump
opcontrol --shutdown
equal "samples reported" "$(reported)" "$(stat_of sample_recorded)"
equal "named samples" "$(samples_in __schedule)" 0
within "samples in the kernel" "$(reported no-vmlinux)" "$(hardware_samples "20000 * $YIELD_IN_KERNEL" 123457)" "$(stat_of sample_recorded)"
