// Command nemesis-helper attaches BPF programs to a jail's cgroup, as root.
package main

import (
	"fmt"
	"os"

	"github.com/nemesis-sandbox/nemesis/sandbox/helper/service"
)

func main() {
	if err := service.Run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "nemesis-helper:", err)
		os.Exit(1)
	}
}
