// Command probe tries one harmless thing, and prints "ok" or the error.
package main

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/nemesis-sandbox/nemesis/kernel/ruleset"
	"github.com/nemesis-sandbox/nemesis/sandbox/helper"
)

func main() {
	if err := try(os.Args[1], os.Args[2:]); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
	fmt.Println("ok")
}

func try(what string, args []string) error {
	switch what {
	case "dial":
		_, err := net.DialTimeout(args[0], args[1], 5*time.Second)
		return err
	case "own-socket":
		if _, err := net.Listen("unix", args[0]); err != nil {
			return err
		}
		return try("dial", []string{"unix", args[0]})
	case "send": // NETWORK ADDRESS PART...; prints the first answer
		conn, err := net.Dial(args[0], args[1])
		if err != nil {
			return err
		}
		for _, part := range args[2:] {
			if _, err := io.WriteString(conn, part); err != nil {
				return err
			}
			time.Sleep(20 * time.Millisecond)
		}
		_ = conn.SetDeadline(time.Now().Add(3 * time.Second))
		answer := make([]byte, 4096)
		n, err := conn.Read(answer)
		fmt.Println(strings.TrimSpace(string(answer[:n])))
		return err
	case "get":
		response, err := http.Get(args[0])
		if err != nil {
			return err
		}
		defer response.Body.Close()
		_, err = io.Copy(os.Stdout, response.Body)
		return err
	case "rename":
		return unix.Rename(args[0], args[1])
	case "exchange":
		return unix.Renameat2(unix.AT_FDCWD, args[0], unix.AT_FDCWD, args[1], unix.RENAME_EXCHANGE)
	case "truncate":
		return unix.Truncate(args[0], 0)
	case "open-truncating":
		_, err := unix.Open(args[0], unix.O_RDONLY|unix.O_TRUNC, 0)
		return err
	case "sendto": // ADDRESS, without connecting
		conn, err := net.ListenUDP("udp", nil)
		if err == nil {
			_, err = conn.WriteToUDPAddrPort([]byte("x"), netip.MustParseAddrPort(args[0]))
		}
		return err
	case "with-socket": // COMMAND...; its standard input is a new TCP socket
		fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Stdin, cmd.Stdout, cmd.Stderr = os.NewFile(uintptr(fd), "socket"), os.Stdout, os.Stderr
		return errors.Join(err, cmd.Run())
	case "connect-stdin":
		to := netip.MustParseAddrPort(args[0])
		return unix.Connect(0, &unix.SockaddrInet4{Addr: to.Addr().As4(), Port: int(to.Port())})
	case "flood": // PATH COUNT; opens it so often
		count, err := strconv.Atoi(args[1])
		for range count {
			if fd, err := unix.Open(args[0], unix.O_WRONLY|unix.O_CREAT, 0o644); err == nil {
				_ = unix.Close(fd)
			}
		}
		return err
	case "time-opens": // PATH...; prints the nanoseconds of an open and close, for reading and for writing
		return timeOpens(args)
	case "attach": // CGROUP; asks the root helper
		client, err := helper.Dial()
		dir, openErr := os.Open(args[0])
		if err = errors.Join(err, openErr); err == nil {
			_, err = client.Attach(dir, ruleset.Addresses(nil, nil), false)
		}
		return err
	case "userns":
		cmd := exec.Command("/bin/true")
		cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWUSER}
		return cmd.Run()
	case "keyring":
		_, err := unix.KeyctlGetKeyringID(unix.KEY_SPEC_PROCESS_KEYRING, true)
		return err
	}
	return fmt.Errorf("unknown probe %q", what)
}

func timeOpens(paths []string) error {
	const rounds, opens = 40, 100
	for _, path := range paths {
		for _, mode := range []int{unix.O_RDONLY, unix.O_WRONLY} {
			least := time.Hour
			for range rounds {
				// At the end of a slab, every open would take the allocator's slow path.
				if _, err := unix.Open(path, mode, 0); err != nil {
					return err
				}
				start := time.Now()
				for range opens {
					fd, err := unix.Open(path, mode, 0)
					if err != nil {
						return err
					}
					_ = unix.Close(fd)
				}
				least = min(least, time.Since(start))
			}
			fmt.Println(least.Nanoseconds() / opens)
		}
	}
	return nil
}
