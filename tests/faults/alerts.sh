# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/faults.sh
#
# A facility that is not to be had, is withdrawn, or raises trouble.
# vm: --debug-kernel --icount --cpus 2 --memory 512 --monitor

. /share/faults.sh

WHEN="at $(date -u +%Y)-..-..T..:..:..Z"

scenario A1 not there
# obstacle PROPERTY BAD GOOD PATTERN
obstacle() {
	unload
	model --cpu 1 "$1" "$2"
	check_fallback "$4"
	model "$1" "$3"
}
obstacle authorized false true 'authoriz'
obstacle unavailable true false 'temporarily unavailable'
obstacle entry-size 64 32 'unknown entry size'
# A machine type that has yet to be made.
unload
model cpu-id $((0x9999 << 16))
set_cpu 1 0 && set_cpu 1 1
contains "$(cat /proc/cpuinfo)" 'machine *[=:] 9999'
sed 's/^Type:.*/Type: 9999/' /proc/sysinfo >/tmp/sysinfo
mount --bind /tmp/sysinfo /proc/sysinfo
start_counted
./program 20
opcontrol --stop
contains "$(opreport --books)" '^Machine: .* 9999 '
about "hardware samples" "$(reported program event:HWSAMPLING)" $PROGRAM_20 15
check_books

scenario A2 the authorization is withdrawn
start_counted
./program 20
model authorized false
set_cpu 1 0 && set_cpu 1 1
opcontrol --dump
kept=$(reported program)
about "samples from before" "$kept" $PROGRAM_20 15
for text in "$(opcontrol --status)" "$(opreport 2>&1)"; do
	contains "$text" "$WHEN on CPU 0,1: sampling ended, because the authorization was withdrawn"
done
refused 'may not sample' opcontrol --start
model authorized true
opcontrol --start
./program 20
# Now nobody tries a start in between.
model authorized false && model authorized true
opcontrol --start
./program 20
opcontrol --stop
within "samples of all three runs" "$(reported program)" "$kept * 2.7" "$kept * 3.3"
lacks "$(opreport 2>&1)" 'took the facility|refused'
check_sheet

scenario A3 a broken ring
for alert in 0x80000000 0x40000000; do
	start_counted
	model --cpu 1 alert $((alert))
	nanoseconds=$(taskset -c 0 ./program 20 | sum)
	equal "samplers enabled" "$(model enabled | xargs)" 'true false'
	opcontrol --stop
	equal "log lines" "$(dmesg -c | grep -c 'CPU 1: .*rejected its buffer')" 1
	contains "$(opreport 2>&1)" "$WHEN on CPU 1: .*rejected its buffer"
	# The CPUs share one clock, so what the other does beyond the program's 60 ms adds samples.
	within "samples of the other" "$(samples_in sixty_percent)" "$PROGRAM_20 * 0.6 * 0.85" \
		"$PROGRAM_20 * (0.6 * 1.15 + $nanoseconds / 60e6 - 1)"
	check_books
done

scenario A4 lost, mixed and stray alerts
alerts() { awk '$1 == "CMS:" { print $2 + $3 }' /proc/interrupts; }
model alert $((0xe0c00000))
start_counted
before=$(alerts)
# Pending alerts merge, so the CPU that sends them must be the one that takes them.
taskset -c 0 model --cpu 0 --times 10000 alert $((0x20000000))
within "stray alerts" "$(alerts) - $before" 10000 10100
equal gaps "$(stat_of sampling_gaps)" 0
model --cpu 0 --times 100 alert $((0x400000))
model --cpu 1 alert $((0xa0400000))
taskset -c 0 ./program 20
opcontrol --stop
equal "log lines" "$(dmesg | grep -c 'hwsampler: CPU')" 3
contains "$(opreport 2>&1)" 'on CPU 0: the machine dropped an unknown number'
contains "$(opreport 2>&1)" 'on CPU 1: .*rejected its buffer'
equal "gaps of CPU 1" "$(cat $FS/stats/cpu1/sampling_gaps)" 2
about "samples after all that" "$(samples_in sixty_percent)" "$PROGRAM_20 * 0.6" 15
check_books
finish
