package bpf

// The generated files are committed, so that a build needs no clang. `make lint` checks that they match the C.
//go:generate go tool bpf2go -cc clang-14 -strip llvm-strip-14 -target bpfel -tags linux -no-global-types egress src/egress.c -- @src/flags
//go:generate go tool bpf2go -cc clang-14 -strip llvm-strip-14 -target bpfel -tags linux -no-global-types owned src/egress.c -- @src/flags -DOWNER_ONLY
//go:generate go tool bpf2go -cc clang-14 -strip llvm-strip-14 -target bpfel -tags linux -no-global-types lsm src/lsm.c -- @src/flags
