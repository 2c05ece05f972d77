# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# Under KASLR, the hardware names kernel code that runs with interrupts off; the timer cannot.
# vm: --icount --cpus 1

. /share/guest.sh

profile() {
	opcontrol --reset
	opcontrol --vmlinux=/boot/vmlinux --start
	./program 0 --yields 100000
	opcontrol --shutdown
}

lacks "$(dmesg)" 'KASLR disabled'
# A round interval could fall into step with the loop, and miss a short function.
put hwsampling/hw_interval 123457
profile
for symbol in system_call update_rq_clock; do
	# Each takes from 20 to 100 instructions of a yield.
	within "hardware samples in $symbol" "$(samples_in $symbol)" "$(hardware_samples 2e6 123457)" \
		"$(hardware_samples 10e6 123457)"
done

put hwsampling/hwsampler 0
put timer/interval_ns 100000
profile
about "timer samples in the kernel" "$(reported vmlinux)" "100000 * $YIELD_IN_KERNEL / 1e5" 30
for symbol in system_call update_rq_clock; do
	equal "timer samples in $symbol" "$(samples_in $symbol)" 0
done

# At the top rate, the profiler sees its own modules.
put hwsampling/hwsampler 1
put hwsampling/hw_interval $CYCLES_250KHZ
profile
contains "$(opreport -l -n -p /lib/modules oprofile | head -n 1)" 'oprofile::drain::.*(add|receive)'

# Hidden addresses cost names, not counts.
echo 2 >/proc/sys/kernel/kptr_restrict
profile
equal "samples reported" "$(reported)" "$(stat_of sample_recorded)"
about "unnamed kernel samples" "$(reported no-vmlinux)" \
	"$(hardware_samples "100000 * $YIELD_IN_KERNEL" $CYCLES_250KHZ)" 30

refused 'not the running kernel' opcontrol --vmlinux=/root/hwsampler.ko --start
refused 'not a valid ELF' opcontrol --vmlinux=/etc/passwd
