# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# On Debian's own kernel, operf samples by hardware through perf's events, and names what it can.
# vm: --icount --cpus 1 --monitor --kernel debian

. /share/guest.sh

W=/root/workloads
lost() { sheet lost all; }

output=$(operf --rate=10000 ./program 50 2>&1)
contains "$output" "^operf: Sampling the sampling facility at [0-9]+ Hz, through perf's events, because this kernel lacks"
contains "$output" '^operf: 0.1[5-7] s elapsed, 0.1[4-7] s of CPU time$'
contains "$(opreport --books)" "^Back end: the sampling facility .* perf's events$"
check_split HWSAMPLING
about "samples of 90 million instructions" "$(samples_in sixty_percent)" 896 1
[ ! -e $FS ] || fail "$FS is left over"

echo '== The books have every sample that the model has stored'
model stored >/tmp/stored
operf ./program 20
equal "samples in the books" "$(sheet taken all)" "$(since stored)"
equal "samples reported" "$(reported)" "$(sheet taken all)"
about "samples due" "$(sheet due all)" "$(sheet taken all)" 3

echo "== Processes of 3 ms keep their samples, and get none of their twins' names"
# twins SCENE COUNT A B: so many turns of 12 samples in each twin. An exec can cost one sample.
# The daemon wakes for each process, and each stretch between gets a sample more or less.
twins() {
	operf $W/lives-a "$1" "$2" $W/lives-b
	within "work_a of $1" "$(samples_in work_a)" "$3 * 11 - 6" "$3 * 12 + 13"
	within "work_b of $1" "$(samples_in work_b)" "$4 * 11 - 6" "$4 * 12 + 13"
	lacks "$(opreport -l 2>&1)" decoy
	within "samples lost" "$(lost)" 0 "$2"
	equal "those in replaced code" "$(booked sample_lost_code_replaced)" "$(lost)"
}
twins crowd 40 20 20
twins heirs 20 10 10
twins borrowers 10 10 10
twins threads 10 10 10
twins libraries 20 10 10

echo '== System-wide, the samples of a task that has gone are counted, and never guessed'
operf -s $W/lives-a crowd 40 $W/lives-b
lacks "$(opreport -l 2>&1)" decoy
about "the children's samples" \
	"$(samples_in work_a) + $(samples_in work_b) + $(booked sample_lost_task_gone) + $(booked sample_lost_code_replaced)" 480 10
contains "$(opreport 2>&1)" 'their task had ended before perf drained the hardware'
operf -s -e TIMER sh -c "$W/lives-a crowd 40 $W/lives-b; sleep 0.2"
about "the timer's work_b" "$(samples_in work_b)" 240 6
about "the timer's idle samples" "$(sheet idle all)" 800 5
equal "the timer's losses" "$(lost)" 0

echo '== Call graphs'
contains "$(operf -g -e TIMER $W/ordinary 40 2>&1)" '^operf: Sampling the CPU clock at [0-9]+ Hz'
# perf cannot have the floating-point registers.
check_unwinding 40 '.cut: unknown frame.;'
about "stacks cut short" "$(booked backtrace_unknown_frame)" 120 8
