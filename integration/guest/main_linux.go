// Command guest runs the end-to-end tests under Debian 12's kernels in QEMU, with
// software emulation and no network. It needs Debian 12's apt sources, and no root.
package main

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

// kernels are the packages that depend on the latest of each series.
var kernels = map[string]string{"6.1": "linux-image-cloud-amd64", "6.12": "linux-image-6.12-cloud-amd64"}

func main() {
	bin := flag.String("bin", "bin", "the built programs")
	only := flag.String("only", "", "run the tests that match, and not the usual ones")
	series := flag.String("kernel", "", "boot only 6.1 or 6.12")
	flag.Parse()
	if err := run(*bin, *only, *series); err != nil {
		fmt.Fprintln(os.Stderr, "guest:", err)
		os.Exit(1)
	}
}

func run(bin, only, chosen string) error {
	if chosen != "" && kernels[chosen] == "" {
		return errors.New("the kernels are 6.1 and 6.12")
	}
	dir, err := os.MkdirTemp("/var/tmp", "nemesis-guest-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	disk, images, err := build(dir, bin, only)
	if err != nil {
		return err
	}
	var guests errgroup.Group
	for series, image := range images {
		if chosen != "" && series != chosen {
			continue
		}
		guests.Go(func() (err error) {
			counting := strings.Contains(only, "Cost")
			if !counting {
				err = boot(series, image, disk, "init=/lib/systemd/systemd systemd.unit=tests.service")
			}
			if counting || only == "" {
				// A nanosecond of the guest's clock is then one instruction.
				err = errors.Join(err, boot(series, image, disk, "init=/usr/local/sbin/count-instructions", "-icount", "shift=0,sleep=off"))
			}
			return err
		})
	}
	return guests.Wait()
}

// boot gives the guest one processor. With two, QEMU 7.2 can run code that the kernel has just patched away.
func boot(series, image, disk, parameters string, options ...string) error {
	ctx, cancel := context.WithTimeout(context.Background(), 35*time.Minute)
	defer cancel()
	qemu := exec.CommandContext(ctx, "qemu-system-x86_64", append(options,
		"-accel", "tcg", "-m", "2G", "-nic", "none", "-nodefaults", "-display", "none", "-serial", "stdio", "-no-reboot",
		"-drive", "if=none,id=root,format=raw,snapshot=on,file="+disk, "-device", "nvme,drive=root,serial=root",
		"-kernel", image, "-append", "root=/dev/nvme0n1 rw rootwait console=ttyS0 quiet loglevel=2 panic=-1 sysrq_always_enabled systemd.show_status=no systemd.getty_auto=no "+parameters)...)
	qemu.Stderr = os.Stderr
	console, err := qemu.StdoutPipe()
	if err == nil {
		err = qemu.Start()
	}
	if err != nil {
		return fmt.Errorf("%w; install qemu-system-x86", err)
	}
	passed := false
	for lines := bufio.NewScanner(console); lines.Scan(); {
		line := strings.TrimRight(lines.Text(), "\r")
		if passed = passed || line == "guest: passed"; !strings.HasPrefix(line, "=== ") {
			fmt.Printf("%-4s | %s\n", series, line)
		}
	}
	if err := qemu.Wait(); err != nil || !passed {
		return errors.Join(fmt.Errorf("the tests failed under Linux %s", series), err)
	}
	return nil
}
