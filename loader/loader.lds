/* The places that abi/loader.h names. Nothing may need a relocation or an initial value. */
ENTRY(borrow_entry)

SECTIONS
{
	.text 0 : {
		*(.text.borrow)
		. = 0x400;
		*(.text.give_up)
		. = 0x440;
		*(.text.run)
		*(.text .text.* .rodata .rodata.*)
	}
	.bss 0x10000 (NOLOAD) : {
		*(.bss.memory)
		*(.bss .bss.* COMMON)
	}
	ASSERT(. <= 0x2a000, "the loader's data is too large")
	.heap 0x2a000 (NOLOAD) : { heap = .; }
	.data : { *(.data .data.* .got .got.*) }
	ASSERT(SIZEOF(.data) == 0, "the loader has data to initialise")
	/DISCARD/ : { *(.eh_frame .sframe .note.* .comment) }
}
