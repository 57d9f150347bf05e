/* DWARF that is small but says much: each of many entries refers to the same long list. */
#define MANY 10000

	.text
	.globl	repeated
	.type	repeated, %function
repeated:
	.skip	16
	.size	repeated, . - repeated

	.section .debug_abbrev
.Labbreviations:
	.byte	1, 0x11, 1, 0x11, 0x01, 0x12, 0x0b, 0, 0	/* a unit: low_pc, high_pc */
	.byte	2, 0x2e, 1, 0x55, 0x17, 0, 0			/* a function: ranges */
	.byte	3, 0x05, 0, 0x49, 0x11, 0, 0			/* a parameter: type */
	.byte	4, 0x13, 1, 0x0b, 0x0b, 0, 0			/* a struct: byte_size */
	.byte	5, 0x0d, 0, 0x49, 0x11, 0, 0			/* a member: type */
	.byte	0

	.section .debug_info
.Lunit:
	.long	.Lunit_end - . - 4
	.short	5			/* the version */
	.byte	1, 8			/* a full unit, and the size of an address */
	.long	.Labbreviations
	.byte	1
	.quad	repeated
	.byte	16
.Lstruct:
	.byte	4, 8
	.rept	MANY
	.byte	5, .Lstruct - .Lunit
	.endr
	.byte	0

	.byte	2
	.long	.Lranges
	.rept	MANY
	.byte	3, .Lstruct - .Lunit
	.endr
	.byte	0

	.rept	MANY
	.byte	2
	.long	.Lranges
	.byte	0
	.endr
	.byte	0
.Lunit_end:

	.section .debug_rnglists
	.long	.Llists_end - . - 4
	.short	5
	.byte	8, 0
	.long	0
.Lranges:
	.rept	MANY
	.byte	4, 0, 16		/* from the unit's start */
	.endr
	.byte	0
.Llists_end:

	.section .note.GNU-stack, "", %progbits
