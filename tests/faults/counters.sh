# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/faults.sh
#
# The counter source and the counter API under the same faults.
# vm: --debug-kernel --arch arm64 --cpus 2 --memory 512

. /share/faults.sh

GROUPS_OF_TWO='--group=CPU_CYCLES:500009,INST_RETIRED:500009;1;3 --group=CPU_CYCLES:700001;1;2'
check_counted() {
	equal "samples in the books" "$(sheet taken all | xargs -n 1 | sum)" "$(stat_of sample_received)"
	equal "samples recorded" "$(sheet recorded all | xargs -n 1 | sum)" "$(stat_of sample_recorded)"
}
# shellcheck disable=SC2086 # Two options.
start_groups() { opcontrol --reset && opcontrol $GROUPS_OF_TWO --callgraph=8 --stack-copy=0 --start; }

scenario C1 each allocation of a start fails once
prepare_injection
put 0/event 17 && put 0/count 1000003 && put 0/enabled 1 && put cpu_buffer_size 16
at_least "failed starts" "$(starve start)" 20
put cpu_buffer_size 8192

scenario C2 CPUs come and go, with and without memory
start_groups
for _ in 1 2 3 4 5; do set_cpu 1 0 && set_cpu 1 1; done
read -r began _ </proc/uptime
opcontrol --dump
before=$(cat $FS/stats/cpu1/sample_received)
nanoseconds=$(taskset -c 1 ./program 5 | sum)
opcontrol --dump
read -r ended _ </proc/uptime
# A cycle is a nanosecond. The groups overflow once in 333,000 and in 700,000, and the CPUs share a clock.
within "samples of the CPU that came back" "$(cat $FS/stats/cpu1/sample_received) - $before" \
	"$nanoseconds / 2 / 700001" "($ended - $began) * 1e9 / 333000"
equal gaps "$(stat_of sampling_gaps)" 0
set_cpu 1 0
fail_allocations 100
set_cpu 1 1
fail_allocations 0
at_least "failed allocations" "$(failed_allocations)" 1
opcontrol --stop
contains "$(opreport --books)" '^Gap: at .* on CPU 1: .*no memory to sample it'
check_counted

scenario C3 the daemon is killed
start_groups
./program 5
kill_daemon
# All counters are free again.
token_scenario exhaustion
finish
