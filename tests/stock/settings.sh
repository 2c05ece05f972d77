# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/stock.sh
#
# The two opcontrols read each other's settings, and the two ophelps give the same answers.
# vm: --icount --cpus 1

. /share/stock.sh

# Ours goes on with the source, the rate and the losses.
status() { "$(from "$1" opcontrol)" --status | sed '/^Source:/,$d'; }

reload cpu_type=s390/zEC12
for writer in stock ours; do
	while read -r settings; do
		rm -rf /root/.oprofile
		# shellcheck disable=SC2086 # Several words.
		"$(from $writer opcontrol)" $settings
		equal "the status after $writer $settings" "$(status ours)" "$(status stock)"
	done <<-END
		--no-vmlinux
		--setup --vmlinux=/boot/vmlinux --session-dir=/tmp/session --separate=thread,cpu
		--no-vmlinux -e HWSAMPLING:100000:0:0 -p all -i /root/program,/bin/busybox
		--no-vmlinux --event=default --separate=lib --image=all --s390hwsampbufsize=4
		--no-vmlinux --buffer-size=65536 --buffer-watershed=1024 --cpu-buffer-size=512 -c 7
	END
done

while read -r question; do
	# shellcheck disable=SC2086 # Several words.
	equal "ophelp $question" "$(ophelp $question 2>/dev/null || echo refused)" \
		"$("$STOCK/bin/ophelp" $question 2>/dev/null || echo refused)"
done <<-END
	-r
	-d
	HWSAMPLING
	TIMER
	CYCLES
	-e HWSAMPLING:100000
	-e HWSAMPLING:100
	-e -i HWSAMPLING
	-e HWSAMPLING:100000:1
	-e TIMER:1
	-e TIMER:1 HWSAMPLING:100000
	-u HWSAMPLING:100000
	-E HWSAMPLING:100000:0
	-c timer
	-c timer -d
	-c timer -r
	-c s390/z10 -r
	-c s390/z196 -e HWSAMPLING:2202
END
events() { "$@" | grep -A 1 -E '^(HWSAMPLING|TIMER):'; }
equal events "$(events ophelp -c s390/zEC12)" "$(events "$STOCK/bin/ophelp")"
