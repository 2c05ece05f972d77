# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox
#
# Debian's programs at work, and what their profiles must be like. It needs guest.sh. The current
# folder must have tests/programs, built, and $ROOT must lead to it and to Debian's files.
#
# Each load_* function takes a command that is to run the load, such as "operf -g".

ROOT=${ROOT:-/}
# How much work each load does. 1 suits an emulator.
SCALE=${SCALE:-1}
# For how many seconds a load runs that goes by the clock.
LENGTH=${LENGTH:-4}
JDK=$(cd "$ROOT" && echo usr/lib/jvm/java-[0-9][0-9]-openjdk-*)
JAVA=/$JDK/bin/java

# The words that run a command of Debian's in the current folder.
[ "$ROOT" = / ] && IN='' || IN="chroot $ROOT /usr/bin/env -C $PWD PATH=/usr/bin:/bin"

# shellcheck disable=SC2086 # $IN has several words.
{
	load_sqlite3() { "$@" $IN sqlite3 :memory: ".parameter set @rows $((SCALE * 40000))" '.read work.sql'; }
	load_xz() {
		head -c $((SCALE * 500000)) "$ROOT/$JDK/lib/modules" >input
		"$@" $IN xz -kf input
	}
	load_gcc() {
		seq $((SCALE * 25)) | sed 's/.*/long f&(long *a, int n) { long s = &; while (n--) s += a[n] % (s | 1); return s; }/' >input.c
		echo 'int main(void) { return 0; }' >>input.c
		"$@" $IN gcc -O2 -g input.c
	}
	load_python() {
		"$@" $IN python3 -m timeit -r 1 -n $((SCALE * 40)) -s 'import json, re' \
			'sorted(json.loads(json.dumps([re.sub("1+", "x", str(i)) for i in range(1000)])))'
	}
	load_go() { "$@" $IN ./work "$LENGTH"; }
	load_stripped_go() { "$@" $IN ./work-stripped "$LENGTH"; }
	load_java() { "$@" $IN "$JAVA" Work "$LENGTH"; }
	load_node() { "$@" $IN node --perf-basic-prof work.js "$LENGTH"; }
	load_redis() {
		"$@" $IN sh -ec "redis-server --port 0 --unixsocket redis.socket --save '' >redis.log &
			until redis-cli -s redis.socket ping 2>/dev/null; do sleep 0.1; done
			redis-benchmark -s redis.socket -q -P 16 -n $((SCALE * 8000)) -t set,get,lpush,zadd,lrange_100
			redis-cli -s redis.socket shutdown nosave; wait"
	}
	load_postgresql() {
		local bin user="setpriv --reuid=65534 --regid=65534 --clear-groups"
		bin=/$(cd "$ROOT" && echo usr/lib/postgresql/*/bin)
		# PostgreSQL refuses to run as root, and only root can become another user.
		[ "$(id -u)" = 0 ] || user=''
		grep -qs nobody "$ROOT/etc/passwd" || echo 'nobody:x:65534:65534::/:' >>"$ROOT/etc/passwd"
		local start="$bin/pg_ctl -D database -l database.log -t 300 -o '-h \"\" -k $PWD -c fsync=off' start"
		[ -d database ] || $IN $user sh -ec "$bin/initdb -N database; $start
			$bin/pgbench -h $PWD -iq postgres; $bin/pg_ctl -D database stop"
		"$@" $IN $user sh -ec "$start; $bin/pgbench -h $PWD -c 2 -T $LENGTH postgres; $bin/pg_ctl -D database stop"
	}

	# load_running_java COMMAND...: adds the JVM's id, which it leaves in $jvm, to the command.
	load_running_java() {
		rm -f started
		$IN "$JAVA" ${JAVA_OPTIONS-} Work 900 >started &
		jvm=$!
		until [ -s started ]; do kill -0 $jvm && sleep 0.2; done
		sleep 1
		local status=0
		"$@" $jvm || status=$?
		kill $jvm
		wait $jvm || true
		return $status
	}
}

# folded_share PATTERN: the share of the stacks in the file "stacks" that match, in percent.
folded_share() {
	PATTERN=$1 awk '{ count = $NF; sub(/ [0-9]+$/, ""); all += count; if ($0 ~ ENVIRON["PATTERN"]) part += count }
		END { printf "%.1f\n", 100 * part / all }' stacks
}

# check_profile NAME NAMED WHOLE: the least shares of the samples in a function, and of whole stacks.
# It leaves the two shares in $named and $whole.
check_profile() {
	opreport --format=folded 2>/dev/null >stacks
	at_least "samples of $1" "$(awk '{ print $NF }' stacks | sum)" 200
	named=$(awk "BEGIN { print 100 - $(folded_share ';(\[[^;]*|Interpreter)$') }")
	whole=$(awk "BEGIN { print 100 - $(folded_share '^[^;]*;\[cut: ') }")
	grep -E '^[^;]*;\[cut: |;\[[^;]*$' stacks | awk '{ print $NF, substr($0, 1, 200) }' | sort -rn | sed -n 1,5p || true
	within "$1: samples in a function" "$named" "$2" 100
	within "$1: whole stacks" "$whole + $(folded_share "${UNREADABLE:-^$}")" "$3" 100.1
	within "$1: samples lost" "$(sheet lost all) * 100 / $(sheet recorded all)" 0 1
}

# arcs LEAST: each "CALLER CALLEE" of the folded stacks on standard input that has so many percent.
arcs() {
	awk -v least="$1" '{ count = $NF; sub(/ [0-9]+$/, ""); all += count; split("", seen)
		for (i = split($0, frames, ";"); i > 2; i--) if (!seen[arc = frames[i - 1] " " frames[i]]++) sum[arc] += count }
		END { for (arc in sum) if (100 * sum[arc] >= least * all) print arc }' | sort
}

# The methods of Work have only the callers that its source has, and all the time lies below its main.
check_java_callers() {
	equal "false callers" "$(arcs 0.2 <stacks | grep -E ' Work\.[a-z]+$' | grep -vxE -e '(call_stub|\[cut: .*) Work\.[a-z]+' \
		-e 'Work.main Work.round' -e 'Work.round Work.(build|sort|count|descend)' -e 'Work.descend Work.(descend|mix)' || true)" ''
	within "Java's time below Work.main" "$(folded_share ';Work\.main') * 100 / $(folded_share ';Work\.')" 97 100
	within "sorting" "$(folded_share ';Work\.round;Work\.sort;') * 100 / $(folded_share ';Work\.main')" 5 90
}

# check_table OPERF...: every load, with the least shares that each must have.
check_table() {
	for load in postgresql redis sqlite3 xz gcc python go stripped_go; do
		"load_$load" "$@" >output 2>&1 || fail "$load: $(cat output)"
		check_profile $load 99 98
		case $load in *go) equal "Go's functions without a name" "$(folded_share 'work[a-z-]*\+0x')" 0.0 ;; esac
		compare $load
	done
	load_node "$@"
	check_profile node 97 90
	within "JavaScript's callers" "$(folded_share 'count [^;]*work\.js[^;]*;Builtin:StringPrototypeReplace')" 3 60
	compare node
	load_java "$@"
	check_profile java 97 95
	check_java_callers
	compare java
	load_running_java "$@" --duration="$LENGTH" --pid
	check_profile "a running JVM" 97 95
	check_java_callers
}

# compare LOAD: a test can define this to do more with each load.
compare() { :; }
