// Command probe tries one harmless thing, and prints "ok" or the error.
package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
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
