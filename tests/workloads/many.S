/* SPDX-License-Identifier: MIT OR Apache-2.0 */
/* Runs through 50,000 functions of 9000 instructions each, and one whose name is a trap. */

	.altmacro
	.macro	numbered number
	.type	f\number, @function
f\number:
	lghi	%r2,9000
	brctg	%r2,.
	.size	f\number, . - f\number
	.endm

	.text
	.globl	main
main:
	number = 0
	.rept	50000
	numbered %number
	number = number + 1
	.endr

	.noaltmacro
	.type	"=</script><img src=x onerror=alert(1)>", @function
"=</script><img src=x onerror=alert(1)>":
	lgfi	%r2,9000000
	brctg	%r2,.
	br	%r14

	.section .note.GNU-stack, "", @progbits
