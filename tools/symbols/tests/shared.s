/* SPDX-License-Identifier: MIT OR Apache-2.0 */

/* A function whose name dwz has moved to a shared file, or that file if SHARED is 1. The link is
   DWARF 5's if STANDARD is 1, and otherwise GNU's. */

.macro id
	.byte 9, 9, 9, 9, 9, 9, 9, ID
.endm

.if STANDARD
.section .debug_sup
	.short 5
	.byte SHARED
	.asciz "../dwz/common"
	.byte 8
	id
.elseif SHARED
.section .note.gnu.build-id, "a", %note
	.long 4, 8, 3
	.asciz "GNU"
	id
.else
.section .gnu_debugaltlink
	.asciz "../dwz/common"
	id
.endif

.if SHARED
.section .debug_str
	.asciz "moved"
.else
.text
start:	.cfi_startproc
	.skip 8
	.cfi_endproc

/* A unit and a function, each with its address and length. The function has a name too. */
.section .debug_abbrev
	.byte 1, 0x11, 1, 0x11, 0x01, 0x12, 0x0b, 0, 0
	.byte 2, 0x2e, 0, 0x11, 0x01, 0x12, 0x0b, 0x03
	.uleb128 0x1d * STANDARD + 0x1f21 * (1 - STANDARD)
	.byte 0, 0, 0

.section .debug_info
	.long end - unit
unit:	.short 4
	.long 0
	.byte 8, 1
	.quad start
	.byte 8, 2
	.quad start
	.byte 8
	.long 0
	.byte 0
end:
.endif
