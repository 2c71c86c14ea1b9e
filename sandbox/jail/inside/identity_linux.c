// PID 1 gives up its privilege here, before the Go runtime starts: only a
// process with one thread can enter a user namespace, and capabilities belong
// to threads.
//
// libcontainer needs uid 0 to be mapped, and an unprivileged user can map only
// one id. So PID 1 arrives as root, and a nested namespace maps the user's real
// ids back.

#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/securebits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

// Zero once every step has succeeded. The Go side refuses to go on otherwise.
int nemesis_identity_errno = EINVAL;

static int write_proc(const char *path, const char *format, unsigned id)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);
	return fd < 0 || dprintf(fd, format, id) < 0 || close(fd);
}

static int drop_capabilities(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };

	for (long capability = 0; prctl(PR_CAPBSET_READ, capability, 0L, 0L, 0L) >= 0; capability++)
		if (prctl(PR_CAPBSET_DROP, capability, 0L, 0L, 0L))
			return -1;
	return prctl(PR_SET_SECUREBITS, (long)(SECBIT_NOROOT | SECBIT_NOROOT_LOCKED), 0L, 0L, 0L) ||
	       syscall(SYS_capset, &header, none);
}

__attribute__((constructor)) static void become_user(void)
{
	const char *ids = getenv("NEMESIS_INIT");
	unsigned uid, gid;

	if (!ids || getpid() != 1 || sscanf(ids, "%u %u", &uid, &gid) != 2)
		return;
	int failed = unshare(CLONE_NEWUSER) ||
		     write_proc("/proc/self/uid_map", "%u 0 1", uid) ||
		     write_proc("/proc/self/gid_map", "%u 0 1", gid) ||
		     drop_capabilities() ||
		     // Nothing in the jail may trace PID 1, or take its descriptors.
		     prctl(PR_SET_DUMPABLE, 0L, 0L, 0L, 0L) ||
		     prctl(PR_SET_NAME, "nemesis-init", 0L, 0L, 0L);
	nemesis_identity_errno = failed ? errno : 0;
}
