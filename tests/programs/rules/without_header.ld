/* The first segment is given no room for the ELF header, which is then not loaded. */
PHDRS { text PT_LOAD; writable PT_LOAD; dynamic PT_DYNAMIC; index PT_GNU_EH_FRAME; }
SECTIONS {
  .gnu.hash 0 : { *(.gnu.hash) } :text
  .dynsym : { *(.dynsym) }
  .dynstr : { *(.dynstr) }
  .text : { *(.text .text.*) }
  .eh_frame_hdr : { *(.eh_frame_hdr) } :text :index
  .eh_frame : { *(.eh_frame) } :text
  .dynamic ALIGN(4096) : { *(.dynamic) } :writable :dynamic
  .got : { *(.got .got.*) } :writable
}
