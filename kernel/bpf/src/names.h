// SPDX-License-Identifier: MIT OR GPL-2.0
// Judging one name. ASCII letter case is ignored throughout.

#pragma once

#include "kernel.h"

#define MAX_PATTERNS 64
#define PAIRS 1024

// A pattern compares the first and the last 16 bytes of a name.
struct pattern {
	__u64 mask[4], bits[4];
	__u32 shortest, longest;
	__u32 secret;
	__u32 unused;
};

struct tables {
	__u64 seed;
	// These filter out most names by two of their bytes. For each first pair,
	// notable has a bit for each length of name that can protect something.
	__u32 notable[PAIRS];
	__u8 secret_start[PAIRS], secret_end[PAIRS];
	// The first pattern that matches decides.
	struct pattern patterns[MAX_PATTERNS];
	__u32 pattern_count;
	__u32 refuses_programs;
} tables;

static __always_inline __u32 pair(const unsigned char *bytes)
{
	return (bytes[0] & 31) << 5 | (bytes[1] & 31);
}

// The name of one byte is followed by its terminator.
static __always_inline __u32 first_pair(struct dentry *entry, __u32 length)
{
	unsigned char bytes[2];

	if (bpf_core_field_exists(entry->d_iname) && length < sizeof(entry->d_iname))
		return (entry->d_iname[0] & 31) << 5 | (entry->d_iname[1] & 31);
	bpf_probe_read_kernel(bytes, sizeof(bytes), entry->d_name.name);
	return pair(bytes);
}

static __always_inline bool is_notable(struct dentry *entry)
{
	__u32 length = entry->d_name.len;

	return tables.notable[first_pair(entry, length)] >> (length & 31) & 1;
}

// A read may start before a name: that is still inside the name's allocation.
static __always_inline bool may_be_secret(struct dentry *entry)
{
	__u32 length = entry->d_name.len;
	unsigned char last[2];

	bpf_probe_read_kernel(last, sizeof(last), entry->d_name.name + length - sizeof(last));
	return tables.secret_end[pair(last)] | tables.secret_start[first_pair(entry, length)];
}

// lower folds eight bytes at once.
static __always_inline __u64 lower(__u64 word)
{
	const __u64 each = 0x0101010101010101;
	__u64 ascii = word & 0x7f * each;
	__u64 upper = (ascii + (0x80 - 'A') * each) & ~(ascii + (0x80 - 'Z' - 1) * each) & ~word & 0x80 * each;

	return word | upper >> 2;
}

// The functions below are global, so that the verifier follows each only once.

// hash_name covers a name's length and its first 64 bytes. It is never 0.
__noinline __u32 hash_name(__u64 name, __u32 length)
{
	__u64 words[8] = {}, hash = tables.seed ^ length, size = length;

	barrier_var(size);
	if (size > sizeof(words))
		size = sizeof(words);
	bpf_probe_read_kernel(words, size, (void *)name);
	for (int i = 0; i < 8; i++) {
		hash = (hash ^ lower(words[i])) * 0x9e3779b97f4a7c15;
		hash ^= hash >> 32;
	}
	return hash | 1;
}

struct ends {
	__u64 words[4];
	__u64 length;
};

__noinline int matches(struct ends *name, __u64 index)
{
	if (!name || index >= MAX_PATTERNS)
		return false;
	struct pattern *pattern = &tables.patterns[index];
	__u64 difference = 0;

	for (int i = 0; i < 4; i++)
		difference |= (name->words[i] & pattern->mask[i]) ^ pattern->bits[i];
	return !difference && name->length >= pattern->shortest && name->length <= pattern->longest;
}

__noinline int names_secret(__u64 name, __u32 length)
{
	struct ends ends = { .length = length };

	// A short name lies in the middle of its dentry, and the masks cover what is beside it.
	bpf_probe_read_kernel(&ends.words[0], 16, (void *)name);
	bpf_probe_read_kernel(&ends.words[2], 16, (void *)name + length - 16);
	for (int i = 0; i < 4; i++)
		ends.words[i] = lower(ends.words[i]);
	for (int i = 0; i < MAX_PATTERNS && i < tables.pattern_count; i++)
		if (matches(&ends, i))
			return tables.patterns[i].secret;
	return false;
}

static __always_inline __u32 name_of(struct dentry *entry)
{
	return hash_name((__u64)entry->d_name.name, entry->d_name.len);
}
