// SPDX-License-Identifier: MIT OR GPL-2.0
// Judging one name. ASCII letter case is ignored throughout.

#pragma once

#include "kernel.h"

#define MAX_PATTERNS 64
#define PAIRS 1024
#define LONG_NAME 31

// A name can protect what is below it alone, or as a parent with a certain
// child. Git's are kept apart, since they start like many other names.
enum role { ALONE, PARENT, GIT_PARENT, CHILD, GIT_CHILD };

// A pattern compares the first and the last 16 bytes of a name.
struct pattern {
	__u64 mask[4], bits[4];
	__u32 shortest, longest;
	__u32 secret;
	__u32 unused;
};

struct tables {
	__u64 seed;
	// These filter out most names by two of their bytes. roles has a bit for each
	// that a name of a first pair and a length may have, and secret_start one for each length.
	__u8 roles[PAIRS][LONG_NAME + 1], has_role[PAIRS];
	__u32 secret_start[PAIRS];
	__u8 secret_end[PAIRS];
	// The first pattern that matches decides.
	struct pattern patterns[MAX_PATTERNS];
	__u32 pattern_count;
	__u32 refuses_programs;
} tables;

// A pair folds letter case, and keeps a first dot apart from every letter.
// The barrier keeps the compiler from merging loads from the stack and from the
// kernel, and from dropping the mask. The verifier would refuse either.
static __always_inline __u64 pair(__u64 first, __u64 second)
{
	__u64 index = (first ^ (first >> 2 & 16)) << 5 | (second & 31);

	barrier_var(index);
	return index & (PAIRS - 1);
}

static __always_inline __u64 pair_at(const unsigned char *text)
{
	unsigned char bytes[2];

	bpf_probe_read_kernel(bytes, sizeof(bytes), text);
	return pair(bytes[0], bytes[1]);
}

// short_start means nothing for a name of LONG_NAME bytes or more. One of a single byte has its terminator.
static __always_inline __u64 short_start(struct dentry *entry)
{
	if (!bpf_core_field_exists(entry->d_iname))
		return pair_at(entry->d_name.name);
	__u16 bytes = *(__u16 *)entry->d_iname;

	return pair(bytes, bytes >> 8);
}

static __always_inline __u64 length_class(__u64 length)
{
	length = length < LONG_NAME ? length : LONG_NAME;
	barrier_var(length);
	return length & LONG_NAME;
}

// roles_of has a bit for each role that the name may have.
static __always_inline __u32 roles_of(struct dentry *entry)
{
	__u64 start = short_start(entry);

	return tables.has_role[start] ? tables.roles[start][length_class(entry->d_name.len)] : 0;
}

// A helper call costs a fourth of all that an open does here, so the end of a
// short name is taken from one of four words that overlap by a byte.
#define END_FROM(offset)                                                                 \
	if (at < offset + 7) {                                                           \
		__u64 bytes = *(__u64 *)&entry->d_iname[offset] >> 8 * (at - offset);    \
		barrier_var(bytes);                                                      \
		return pair(bytes, bytes >> 8);                                          \
	}

static __always_inline __u64 last_pair(struct dentry *entry, __u32 length)
{
	__u32 at = length - 2;

	if (bpf_core_field_exists(entry->d_iname)) {
		END_FROM(0) END_FROM(7) END_FROM(14) END_FROM(21)
	}
	// That may start before the name, which is still inside the name's allocation.
	return pair_at(entry->d_name.name + length - 2);
}

static __always_inline bool may_be_secret(struct dentry *entry)
{
	__u32 length = entry->d_name.len;

	return tables.secret_end[last_pair(entry, length)] ||
	       tables.secret_start[length < LONG_NAME ? short_start(entry) : pair_at(entry->d_name.name)] >> length_class(length) & 1;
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

// hash_name covers a name's length, and its first and last 32 bytes. It is never 0.
__noinline __u32 hash_name(__u64 name, __u32 length)
{
	__u64 words[4] = {}, hash = tables.seed ^ length, size = length;

	barrier_var(size);
	if (size > sizeof(words))
		size = sizeof(words);
	for (int end = 0; end < 2; end++) {
		bpf_probe_read_kernel(words, size, (void *)name + end * (length - size));
		for (int i = 0; i < 4; i++) {
			hash = (hash ^ lower(words[i])) * 0x9e3779b97f4a7c15;
			hash ^= hash >> 32;
		}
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
	return hash_name(text_of(entry), entry->d_name.len);
}
