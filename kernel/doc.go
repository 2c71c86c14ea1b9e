// Package kernel wraps the Linux facilities that the jail is made of: mounts,
// cgroups, Landlock and seccomp. It takes plain values and holds no policy
// about projects or agents.
package kernel
