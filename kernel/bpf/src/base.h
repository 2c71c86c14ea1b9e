// SPDX-License-Identifier: MIT OR GPL-2.0
// What every program needs. Package ruleset mirrors the structures that cross
// to user space, and a test compares the two.

#pragma once

#include <stdbool.h>

#include <linux/bpf.h>
#include <linux/errno.h>

#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

// The kernel loads LSM programs only under a GPL-compatible licence.
char licence[] SEC("license") = "Dual MIT/GPL";

#define MAP(name, kind, key_type, value_type, entries, options) \
	struct {                                                \
		__uint(type, kind);                             \
		__type(key, key_type);                          \
		__type(value, value_type);                      \
		__uint(max_entries, entries);                   \
		__uint(map_flags, options);                     \
	} name SEC(".maps")
