# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh disable=SC2034
#
# What the tests of faults share. They run on the debug kernel.

. /share/guest.sh

S=/var/lib/oprofile
UNLIMITED=18446744073709551615
IS_S390=$([ "$(uname -m)" != s390x ] || echo yes)
PATH=$PATH:/root/workloads
current=''

# scenario ID TITLE: ends the one before, and begins with nothing loaded, set or stored.
scenario() {
	[ -z "$current" ] || check_recovery
	current=$1
	echo "== $*, at $(cut -d' ' -f1 /proc/uptime) s"
	opcontrol --no-vmlinux
}

# What kmemleak finds.
leaks() {
	# An object counts as leaked when it is five seconds old, and two scans have found it unchanged.
	sleep 6
	echo scan >/sys/kernel/debug/kmemleak
	echo scan >/sys/kernel/debug/kmemleak
	# s390's loader leaks its own table of symbols if there is then no memory for the module.
	awk '/^unreferenced/ { n++ } { text[n] = text[n] $0 "\n" }
		END { for (n in text) if (text[n] !~ /module_frob_arch_sections/) print text[n] }
	' /sys/kernel/debug/kmemleak
}

# The last line of each test that may leak nothing.
finish() {
	check_recovery
	local found
	found=$(leaks)
	equal leaks "$found" ''
}

unload() {
	opcontrol --deinit
	[ -z "$IS_S390" ] || modprobe -r oprofile_glue
	equal "modules left" "$(cat /proc/modules)" ''
	[ -z "$IS_S390" ] || equal "samplers enabled" "$(model enabled | sort -u)" false
}

# A fresh profile works without a reload, and the kernel has nothing to complain of.
check_recovery() {
	opcontrol --shutdown
	rm -rf /root/.oprofile
	if [ -n "$IS_S390" ]; then
		model budget $UNLIMITED && model address 0
		check_fresh_profile
	else
		opcontrol --event=CPU_CYCLES:1000003
		profile_of ./program 10
		equal "samples reported" "$(reported)" "$(stat_of sample_recorded)"
	fi >/dev/null
	within "samples of a fresh profile" "$(samples_in sixty_percent)" 1 "$(stat_of sample_recorded)"
	equal gaps "$(stat_of sampling_gaps)" 0
	unload
	lacks "$(dmesg -c)" 'WARNING:|BUG:|Oops|INFO: task'
	contains "$(cat /proc/lockdep_stats)" 'debug_locks: +1'
	rm -rf /root/.oprofile $S/samples
	echo "$current has passed"
}

# eventually COMMAND...: it succeeds within some minutes of the guest's.
eventually() {
	for _ in $(seq 2000); do
		! "$@" >/dev/null 2>&1 || return 0
		sleep 0.1
	done
	fail "'$*' has never succeeded"
}

set_cpu() { echo "$2" >"/sys/devices/system/cpu/cpu$1/online"; }
daemon() { cat $S/lock; }
is_gone() { ! kill -0 "$1" || grep -q '^State:.Z' "/proc/$1/status"; }
is_off() { [ "$(cat $FS/enable)" = 0 ]; }
address_of() { printf %u "0x$(grep -m1 " $1\$" /proc/kallsyms | cut -d' ' -f1)"; }

kill_daemon() {
	kill -KILL "$(daemon)"
	eventually is_gone "$(daemon)"
	eventually is_off
}

# From now on the CPUs take only the samples that "feed" asks for, which lie in this function.
script_samples() {
	model budget 0
	model address "$(address_of "$1")"
}

is_fed() { [ "$(model budget | sum)" = 0 ]; }
# feed COUNT [--cpu N]
feed() {
	local count=$1
	shift
	model "$@" budget "$count"
	eventually is_fed
}

# The pages that the driver holds for the hardware. Needs page_owner=on. The frames of a module that
# has been unloaded are bare addresses.
ring_pages() {
	awk '/SharedPage/ || (callee ~ /^get_free_pages/ && $1 ~ /^0x/) { is_ours = 1 } { callee = $1 }
		$1 == "nr_base_pages:" { if (is_ours) print $2; is_ours = 0 }
	' /sys/kernel/debug/page_owner_stacks/show_stacks | sum
}

# Lets injected faults reach allocations that may sleep, and single pages.
prepare_injection() {
	cd /sys/kernel/debug || exit
	echo N | tee fail*/ignore-gfp-wait >fail_page_alloc/ignore-gfp-highmem
	echo 0 | tee fail*/verbose >fail_page_alloc/min-order
	cd /root || exit
	# The kernel tells of some failures with a call trace. A real warning still ends the guest.
	dmesg -n 1
}

# fail_allocations PERCENT: of the small ones that oprofile.ko makes, in any thread.
fail_allocations() {
	local start size
	size=$(awk '$1 == "oprofile" { print $2 }' /proc/modules)
	start=$(awk '$1 == "oprofile" { print $6 }' /proc/modules)
	cd /sys/kernel/debug/failslab || exit
	echo "$start" >require-start
	printf '0x%x' $((start + size)) >require-end
	echo 10 >stacktrace-depth
	[ "$1" = 0 ] || echo 1000000 >./times
	echo "$1" >probability
	cd /root || exit
}

# fail_large_allocations PERCENT: of those of more than a page that cannot wait, as in fragmented memory.
fail_large_allocations() {
	cd /sys/kernel/debug/fail_page_alloc || exit
	echo 1 >min-order
	echo Y >ignore-gfp-wait
	echo -1 >./times
	echo "$1" >probability
	cd /root || exit
}
failed_allocations() { echo $((1000000 - $(cat /sys/kernel/debug/failslab/times))); }

# A token outlasts hotplug and a session, and a failed allocation leaves nothing of one behind.
check_token_faults() {
	prepare_injection
	opcontrol --start
	token_scenario hotplug bad_tokens
	opcontrol --shutdown
	for nth in $(seq 12); do
		insmod /share/external/token_user.ko scenario=acquiring "failing=$nth"
		rmmod token_user
	done
	lacks "$(dmesg)" 'token_user: line'
	within "failed acquisitions" "$(dmesg | grep -c 'token_user: no memory')" 4 12
}
