/* SPDX-License-Identifier: MIT OR Apache-2.0 */

/* Two functions with the tables of Go 1.20, or with those of Go 1.18 if OLD is 1. */

.text
text:	.skip 48

.section .gopclntab, "a"
header:	.long 0xfffffff1 - OLD
	.byte 0, 0, 2, 8
	.quad 2
	.skip 56
names:	.asciz "main.work"
exit:	.asciz "runtime.goexit"
step:	.asciz "main.step"
units:	.long 0
files:	.asciz "/src/main.go"

/* Each run is twice the change of the value, which begins at -1, and half the length. */
runs:	.byte 0
sizes:	.byte 2, 2, 48, 10, 0
flat:	.byte 2, 8, 0
file:	.byte 2, 12, 0
lines:	.byte 22, 4, 13, 4, 16, 4, 0
inline:	.byte 0, 4, 2, 4, 1, 4, 0

.macro record entry, name, sizes, flags, count
	.long \entry, \name - names, 0, 0, \sizes - runs, file - runs, lines - runs, \count, 0
	.fill 1 - OLD, 4, 0
	.byte 0, \flags, 0, \count + 1
.endm

.balign 8
index:	.long 0, first - index, 32, second - index, 48, 0
first:	record 0, names, sizes, 0, 3
	.long 0, 0, inline - runs, -1, -1, -1, 0
second:	record 32, exit, flat, 3, 0
	.long -1
end:

.section .rodata
calls:	.skip 4 + 8 * OLD
	.long step - names, 16, 0

.macro slice start, end
	.quad \start, \end - \start, \end - \start
.endm

.section .noptrdata, "aw"
.balign 8
	.quad 1, 2, header
	slice names, units
	slice units, files
	slice files, runs
	slice runs, index
	slice index, end
	.quad index, 3, 3, 0, text, text + 48, text
	.skip 8 * (17 - 2 * OLD)
	.quad calls, 0, 0
