// RUN: refuse
// An `asm` label cannot reach an LLVM intrinsic, even if it is split across strings.

void stop() asm("llvm" ".trap");
kernel void k() { stop(); }

// check: <source>:4:13: error: the name 'llvm.trap' is reserved for the compiler
