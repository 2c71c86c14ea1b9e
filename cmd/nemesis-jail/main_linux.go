// Command nemesis-jail is the part of nemesis that runs in a jail's namespaces.
// It starts three times for each jail, so it links no more than that needs.
package main

import (
	"fmt"
	"os"

	"github.com/nemesis-sandbox/nemesis/sandbox/jail/inside"
)

func main() {
	inside.TakeRole()
	fmt.Fprintln(os.Stderr, "nemesis-jail is started by `nemesis shell`; run that")
	os.Exit(2)
}
