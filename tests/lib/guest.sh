# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox disable=SC2034
#
# What the guest tests share. A test's "# vm:" line holds its options for scripts/vm.

set -eu -o pipefail

FS=/dev/oprofile
CYCLES_10KHZ=550800
CYCLES_250KHZ=22032
# The samples of "program 20", which takes 60 million instructions, at the default interval.
PROGRAM_20=80
# The instructions that one yield takes in the kernel, and in __schedule.
YIELD_IN_KERNEL=670 YIELD_IN_SCHEDULE=140

fail() {
	echo "FAIL: $*" >&2
	exit 1
}

# Like fail, but it also ends the test from a subshell, a pipeline or a condition.
abort() {
	echo "FAIL: $*" >>/proc/$$/fd/2
	kill $$
	exit 1
}

# A report that fails would otherwise pass for one without samples, wherever its status is not seen.
# So only "refused" and "tolerating" allow a failure, and nothing allows a crash.
opreport() {
	local status=0 messages
	{ messages=$(command opreport "$@" 2>&1 >&8) || status=$?; } 8>&1
	[ -z "$messages" ] || echo "$messages" >&2
	case $status:${may_fail-}:$messages in
	0:* | [12]:yes:* | 1::*[Nn]'o sample file'*) return $status ;;
	*) abort "opreport $* has ended with $status: $messages" ;;
	esac
}

# tolerating COMMAND...: runs it, and lets a report in it fail.
tolerating() {
	local may_fail=yes
	"$@"
}

# equal WHAT ACTUAL EXPECTED
equal() {
	[ "$2" = "$3" ] || fail "$1 is '$2', not '$3'"
	echo "$1: $2"
}

# within WHAT ACTUAL LOW HIGH; the bounds are awk expressions.
within() {
	awk "BEGIN { exit !($2 >= $3 && $2 <= $4) }" || fail "$1 is '$2', not from $3 to $4"
	echo "$1: $2, from $3 to $4"
}

# at_least WHAT ACTUAL LOW: for a figure that no number is due for, such as the rounds of a loop.
at_least() {
	[ "$2" -ge "$3" ] || fail "$1 is '$2', less than $3"
	echo "$1: $2, at least $3"
}

# about WHAT ACTUAL DUE PERCENT: within so many percent of what is due, and two more.
about() { within "$1" "$2" "($3) * (1 - $4 / 100) - 2" "($3) * (1 + $4 / 100) + 2"; }

# hardware_samples INSTRUCTIONS CYCLES: those that are due at that interval, as an awk expression.
hardware_samples() { echo "($1) * 5.508 / $2"; }

# check_yields YIELDS [SPECIFICATION...]: __schedule has their samples, at 123457 cycles.
check_yields() {
	local due
	due=$(hardware_samples "$1 * $YIELD_IN_SCHEDULE" 123457)
	shift
	about "samples in __schedule" "$(samples_in __schedule "$@")" "$due" 35
}

# contains TEXT PATTERN
contains() { echo "$1" | grep -E -- "$2" || fail "no '$2' in: $1"; }

lacks() { ! echo "$1" | grep -E -- "$2" || fail "'$2' in: $1"; }

# refused PATTERN COMMAND...: the command fails, with such a message.
refused() {
	local pattern=$1 output
	shift
	if output=$(tolerating "$@" 2>&1); then
		fail "'$*' succeeded: $output"
	fi
	contains "$output" "$pattern"
}

# put FILE VALUE: unlike the shell's echo, this reports why a write failed.
put() { printf '%s\n' "$2" | dd of="$FS/$1" bs=8192 status=none; }

sum() { awk '{ sum += $1 } END { print sum + 0 }'; }

# A statistic, over all CPUs.
stat_of() { cat $FS/stats/cpu*/"$1" | sum; }

# samples_in SYMBOL [SPECIFICATION...]
samples_in() {
	local symbol=$1
	shift
	opreport -l -n "$@" 2>/dev/null | awk -v symbol="$symbol" '$NF == symbol' | sum
}

# reported [SPECIFICATION...]: all the samples that opreport shows.
reported() { opreport -l -n "$@" 2>/dev/null | sum; }

# named SYMBOL DUE [SPECIFICATION...]: it has the samples that are due, within 1 % and chance.
# Each unbroken stretch of work gets a sample more or less, and has about ten. That gives a standard
# deviation of an eighth of the square root.
named() {
	local symbol=$1 due=$2 chance=1
	shift 2
	# The guest's awk has no square root.
	while [ $((4 * chance * chance)) -lt "$due" ]; do chance=$((chance + 1)); done
	within "$symbol $*" "$(samples_in "$symbol" "$@")" "$due * 0.99 - $chance" "$due * 1.01 + $chance"
}

# paused COMMAND...: runs it while the daemon is stopped.
paused() {
	killall -STOP oprofiled
	"$@"
	killall -CONT oprofiled
}

# check_split EVENT: the three functions of "program" have their shares within 1.5 points.
check_split() {
	local report total
	report=$(opreport -l -n program "event:$1" 2>/dev/null)
	total=$(echo "$report" | sum)
	for pair in sixty_percent:60 thirty_percent:30 ten_percent:10; do
		within "${pair%:*}" "$(echo "$report" | grep " ${pair%:*}$" | sum) * 100 / $total" \
			"${pair#*:} - 1.5" "${pair#*:} + 1.5"
	done
}

# Begins a profile, and notes the model's counts. Needs --monitor.
start_counted() {
	model stored >/tmp/stored
	model dropped >/tmp/dropped
	opcontrol --reset
	opcontrol --no-vmlinux --start
}

# since PROPERTY: for each CPU, how far the model has counted since start_counted.
since() { model "$1" | awk '{ getline before < file; print $1 - before }' file="/tmp/$1" | xargs; }

# sheet COLUMN [CPU]: from opreport --books, for each CPU or for one, which may be "all".
sheet() {
	opreport --books 2>/dev/null | awk -v name="$1" -v cpu="${2-}" '
		$2 == "core" { for (i = 1; i <= NF; i++) if ($i == name) column = i; next }
		NF == 10 && (cpu == "" ? $1 != "all" : $1 == cpu) { print $column }' | xargs
}

# booked CAUSE: its count in the profile's books.
booked() { opreport --books 2>/dev/null | awk -v cause="$1" '$4 == cause { print $2 }' | sum; }

# The profile's own books have every sample that the model has taken since start_counted.
check_sheet() {
	equal "samples in the books" "$(sheet taken)" \
		"$({ since stored && since dropped; } | awk '
			NR == 1 { split($0, stored) }
			NR == 2 { for (i = 1; i <= NF; i++) print stored[i] + $i }' | xargs)"
	equal "those that the ring has dropped" "$(booked sample_lost_overflow)" \
		"$(since dropped | xargs -n 1 | sum)"
	equal "those that are reported" "$(sheet recorded all)" "$(reported --merge=all)"
}

# After a stop, each CPU's books agree exactly with the model's, and the report with the books.
check_books() {
	local stored='' dropped=''
	for cpu in $(printf '%s\n' "$FS"/stats/cpu* | sort -V); do
		dropped="$dropped $(cat "$cpu/sample_lost_overflow")"
		stored="$stored $(($(cat "$cpu/sample_received") - $(cat "$cpu/sample_lost_overflow")))"
	done
	equal "samples drained" "${stored# }" "$(since stored)"
	equal "samples dropped" "${dropped# }" "$(since dropped)"
	equal "samples reported" "$(reported --merge=all)" "$(stat_of sample_recorded)"
	check_sheet
	equal "illegal requests" "$(model errors | sum)" 0
	equal "samplers enabled" "$(model enabled | sort -u)" false
}

check_nothing_lost() {
	equal "samples recorded or idle" "$(($(stat_of sample_recorded) + $(stat_of sample_idle)))" \
		"$(stat_of sample_received)"
	equal gaps "$(stat_of sampling_gaps)" 0
}

# One read of the event buffer on descriptor 3, as a hexadecimal word a line.
read_words() {
	dd bs=$((8 * $(cat $FS/buffer_size))) count=1 status=none <&3 | od -An -v -tx8 -w8
}

# Prints CALLER CALLEE COUNT for each arc that ${OPREPORT:-opreport} shows.
list_arcs() {
	"${OPREPORT:-opreport}" --callgraph --no-header 2>/dev/null | awk '
		/^-/ { entry = ""; next }
		/^[0-9]/ { entry = $NF; next }
		entry && $NF != "[self]" { print entry, $NF, $1 }'
}

# arc CALLER CALLEE: its count in /tmp/arcs.
arc() { awk -v from="$1" -v to="$2" '$1 == from && $2 == to { print $3 }' /tmp/arcs | sum; }

# calls_into PATTERN: the number of arcs in /tmp/arcs that lead to such functions. A sample in an
# interrupt may have too many callers to keep, and the mark of that cut is no caller.
calls_into() { awk -v callee="^($1)\$" '$2 ~ callee && $1 !~ /]$/' /tmp/arcs | wc -l; }

# /tmp/arcs has the calls of "calls 10" at 10 kHz, and no others among its functions.
check_call_graph() {
	local expected='main three_parts 300
		main two_parts 200
		main recurse 100
		main library_entry 200
		three_parts leaf 300
		two_parts leaf 100
		recurse recurse 400
		recurse leaf 100
		library_entry library_leaf 200'
	echo "$expected" | while read -r from to count; do
		# The clock runs on while a stack is taken, which adds 3 %.
		within "$from > $to" "$(arc "$from" "$to")" "$count * 0.97" "$count * 1.08"
	done
	equal "arcs into its functions" "$(calls_into '.*leaf|.*_parts|recurse|library_entry')" 9
}

perf_samples() {
	perf report -i /tmp/perf.data --stdio -n -q --sort symbol 2>/dev/null |
		awk -v symbol="$1" '$4 == symbol { print $2 }' | sum
}

# check_perf NANOSECONDS: perf has the split of "program", which ran for that time.
check_perf() {
	for pair in sixty_percent:60 thirty_percent:30 ten_percent:10; do
		within "perf's ${pair%:*}" "$(perf_samples "${pair%:*}") * 100 / ($1 / 1e5)" \
			"${pair#*:} - 1.5" "${pair#*:} + 1.5"
	done
}

record() { perf record -q -B -e cycles -c $CYCLES_10KHZ -o /tmp/perf.data "$@"; }

# When perf has come first, even with an event that has yet to run, we are refused and do no harm.
check_perf_first() {
	record -a -- sh -c '! opcontrol --no-vmlinux --start 2>/tmp/refusal &&
		./program 100 --yields 50000'
	contains "$(cat /tmp/refusal)" 'in use, probably by perf'
	check_perf "$1"
	record -a --delay=-1 -- sh -c 'model enabled; ! opcontrol --start' >/tmp/refusal 2>&1
	contains "$(cat /tmp/refusal)" '^false$'
	contains "$(cat /tmp/refusal)" 'in use, probably by perf'
	equal "daemons left by a failed start" "$(pidof oprofiled)" ''
}

# A call graph from the timer, and then a profile from the hardware with the kernel's names.
check_both_sources() {
	opcontrol --vmlinux=/boot/vmlinux --mode=timer --rate=10000 --callgraph=16 --start
	workloads/calls 10
	opcontrol --shutdown
	list_arcs >/tmp/arcs
	check_call_graph

	opcontrol --reset
	opcontrol --event=HWSAMPLING:123457 --callgraph=0 --start
	./program 20 --yields 2000
	opcontrol --shutdown
	check_yields 2000
	check_split HWSAMPLING
	check_nothing_lost
}

# profile_of COMMAND...: a fresh profile, with the saved settings.
profile_of() {
	opcontrol --reset
	opcontrol --no-vmlinux --start
	"$@"
	opcontrol --shutdown
}

# counter_figure samples|time|total SPECIFICATION...: from opreport's table of counters.
counter_figure() {
	local figure=$1
	shift
	opreport "$@" 2>/dev/null | awk -v figure="$figure" '$5 ~ /%$/ && NF == 6 {
		print figure == "samples" ? $4 : figure == "time" ? $5 + 0 : $6 }' | xargs
}

# Each counter has as many samples in the books as its events call for, and the report has them.
check_counter_books() {
	opreport --books | awk '$1 == "all" && NF == 10 {
		accounts++
		if ($5 - $6 > 1 || $6 - $5 > 1) { print "FAIL: due and taken differ: " $0; bad = 1 }
	} END { exit bad || !accounts }'
	equal "samples in the books" "$(sheet taken all | xargs -n 1 | sum)" "$(stat_of sample_received)"
	equal "samples recorded" "$(sheet recorded all | xargs -n 1 | sum)" "$(stat_of sample_recorded)"
}

# check_masked LOW HIGH: the part of masker's samples that lie where interrupts are off, in percent.
check_masked() {
	local off on
	opcontrol --event=CPU_CYCLES:50021
	profile_of insmod /share/external/masker.ko
	off=$(samples_in with_interrupts_off) on=$(samples_in with_interrupts_on)
	# Each part has ten million iterations, of three or four instructions of two cycles.
	within "samples with interrupts on" "$on" "60e6 / 50021 * 0.97" "80e6 / 50021 * 1.1"
	within "the part with interrupts off" "$off * 100 / ($off + $on)" "$1" "$2"
}

# token_scenario NAME...: each of these in token_user.c passes, and its tokens go with the module.
token_scenario() {
	for scenario; do
		insmod /share/external/token_user.ko "scenario=$scenario" || true
		# insmod tries twice, so its status could hide a failure.
		lacks "$(dmesg)" 'token_user: line'
		rmmod token_user
		echo "$scenario has passed"
	done
}

# check_token_beside_others LOW HIGH: a token works under opcontrol, which has so many samples of
# its user, and under perf.
check_token_beside_others() {
	profile_of perf stat -a -x, -o /tmp/stat -e instructions \
		insmod /share/external/token_user.ko scenario=stopwatch
	lacks "$(dmesg)" 'token_user: line'
	rmmod token_user
	# The module runs 32 million, and loading it takes some 60 more.
	within "perf's instructions" "$(grep instructions /tmp/stat | cut -d, -f1)" 32e6 120e6
	within "samples of the module" "$(reported token_user)" "$1" "$2"
}

# counted EVENT: its count in ocount's brief lines, which are on standard input.
counted() { awk -F, -v event="$1" 'NF > 2 && $(NF - 2) == event { print $(NF - 1) }' | sum; }

# check_fallback PATTERN: the timer stands in for the hardware, and all say why.
check_fallback() {
	opcontrol --reset
	contains "$(opcontrol --no-vmlinux --start 2>&1)" "timer stands in for the hardware: .*$1"
	./program 20
	opcontrol --shutdown
	contains "$(dmesg)" "hwsampler: .*$1"
	contains "$(opreport 2>&1)" "^warning: the timer stood in for the hardware: .*$1"
	about "the timer's samples" "$(reported program event:TIMER)" "60e6 / $(cat $FS/stats/interval)" 10
	equal "samples in the books" "$(sheet taken all)" "$(stat_of sample_received)"
}

# The value of every setting in oprofilefs.
all_knobs() { find $FS/ -type f -perm -200 ! -name buffer ! -name dump -exec grep -H '' {} +; }

# stacks PATTERN: the samples of the stacks in /tmp/stacks that match, outermost frame first.
stacks() { awk -v pattern="$1" '{ count = $NF; sub(/ [0-9]+$/, "") } $0 ~ pattern { print count }' /tmp/stacks | sum; }

# check_unwinding SAMPLES [CALLERS]: operf has the calls of "ordinary", with so many samples for a
# part. CALLERS are those of the function that keeps its return address in a floating-point register.
check_unwinding() {
	opreport --format=folded >/tmp/stacks
	while read -r parts calls; do
		# The clock runs on while a stack is copied, and the
		# timer's period varies.
		within "$calls" "$(stacks "$calls")" "$parts * $1 * 0.95 - 1" "$parts * $1 * 1.1 + 3"
	done <<-END
		2 ^ordinary;_start;.*;main;sort_rows;.*qsort.*;compare_rows;checksum;inlined_mix$
		3 ^ordinary;${2-_start;.*;main;parse;}crowded_leaf$
		1 ^ordinary;_start;.*;main;.*(raise|gsignal);.*;on_signal;checksum;inlined_mix$
		1 ^ordinary;.*;serve;checksum;inlined_mix$
	END
	equal "samples in stacks" "$(stacks .)" "$(sheet recorded all)"
}

# stop_in_a_write SESSION: asks for a dump, and stops the daemon while it has a file half done.
stop_in_a_write() {
	local daemon
	read -r daemon <"$1/lock" || true
	kill -STOP "$daemon"
	echo 1 >$FS/dump
	for _ in $(seq 3000); do
		# It has the higher priority, so only a second one of that kind can cut in.
		sh -c "renice -n -20 -p \$\$; kill -CONT $daemon; usleep 1500; kill -STOP $daemon"
		for file in "$1"/samples/current/.writing-*; do [ ! -e "$file" ] || return 0; done
	done
	fail "the daemon was never found writing"
}

# run_storm SECONDS [SEED]: four processes do random things to oprofilefs. Needs --monitor.
run_storm() {
	local children seed=${2:-390}
	cat $FS/enable >/dev/null
	rm -f /tmp/storm.?
	# On a slow host, one round can pass without a check of the state.
	for round in 0 1 2 3 4; do
		children=''
		for process in 1 2 3 4; do
			storm $(((seed + round) * 4 + process)) "$1" >>/tmp/storm.$process &
			children="$children $!"
		done
		for child in $children; do wait "$child"; done
		awk '{ all += $1; checks += $2; read += $3 } END { exit (all >= 100 && checks && read) }' \
			/tmp/storm.? || break
	done
	at_least operations "$(cat /tmp/storm.? | sum)" 100
	at_least "checks of the state" "$(cut -d' ' -f2 /tmp/storm.? | sum)" 1
	at_least "samples read" "$(cut -d' ' -f3 /tmp/storm.? | sum)" 1
	equal "illegal requests" "$(model errors | sum)" 0
	equal "samplers enabled" "$(model enabled | sort -u)" false
	for file in /sys/devices/system/cpu/cpu[1-9]/online; do echo 1 >"$file"; done
	for knob in 0/kernel:1 0/user:1 backtrace_depth:0 buffer_size:131072 buffer_watershed:32768; do
		put "${knob%:*}" "${knob#*:}"
	done
}

# The hardware gives a profile whose books agree with the model. Needs --monitor.
check_fresh_profile() {
	opcontrol --mode=hardware --rate=1000 --s390hwsampbufsize=1
	start_counted
	./program 20
	opcontrol --shutdown
	# Without --icount, only the books can say how many are due.
	within "named samples" "$(samples_in sixty_percent)" 1 "$(sheet recorded all)"
	check_books
}

# by WHAT PATTERN [SPECIFICATION...]: the samples in those rows of opreport --by that match.
by() { opreport -n --by="$1" ${3+"$3"} 2>/dev/null | awk -v pattern="$2" '$0 ~ pattern { print $3 }' | sum; }

# check_spike SAMPLES OPTION...: operf finds the spike of "who" in its place, and nothing else there.
check_spike() {
	local due=$1 inside before after
	shift
	operf "$@" workloads/who spike >/tmp/times
	read -r inside before after </tmp/times
	about "the spike" "$(samples_in spike)" "$due" 5
	about "its middle" "$(samples_in spike "$inside")" "$due * 26 / 30" 6
	equal "other work there" "$(samples_in light_work "$inside")" 0
	for outside in "$before" "$after"; do
		equal "the spike in $outside" "$(samples_in spike "$outside")" 0
		about "other work there" "$(samples_in light_work "$outside")" "$due / 33" 30
	done
	within "the error of times" \
		"$(opreport --by=time 2>&1 | sed -n 's/^Times are good to \([0-9]*\) ms.*/\1/p')" 1 20
}

# as_user COMMAND: runs the line as an ordinary user, in a folder that anybody can write to.
as_user() { su nobody -c "cd /tmp && $1"; }

# play SCENE COUNT TURNS: in the folder of the workloads, each twin has that many turns of 3 ms
# at $hertz. Needs --monitor.
play() {
	local due
	echo "== $1"
	start_counted
	./lives-a "$1" "$2" ./lives-b
	opcontrol --stop
	opreport -l -n >/tmp/report
	due="$3 * 0.003 * ${hertz:?}"
	for twin in work_a work_b; do
		within $twin "$(grep " $twin$" /tmp/report | sum)" "$due * 0.99 - 10" "$due * 1.02 + 10"
	done
	lacks "$(cat /tmp/report)" decoy
	check_sheet
	equal "samples lost" "$(sheet lost all)" 0
}
