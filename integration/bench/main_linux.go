// Command bench measures nemesis beside its peer or floor, in one run and as an
// unprivileged user. It prints a Markdown table.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"

	"github.com/nemesis-sandbox/nemesis/integration/world"
)

const codexPackage, safetyNetPackage = "@openai/codex@0.177.4", "cc-safety-net@2.4.5"

func main() {
	bin := flag.String("bin", "bin", "the folder that holds nemesis")
	only := flag.String("only", "", "run only the groups that match this: start, hook, egress, work, memory, checkpoint, record, dashboard, scan")
	flag.Parse()
	status, err := 0, world.Settle()
	switch {
	case err != nil:
	case flag.NArg() > 0:
		err = client(flag.Arg(0), flag.Arg(1))
	case world.Dir() != "":
		err = measure(*only)
	default:
		status, err = world.Run(func(dir string) error {
			if scans, _ := regexp.MatchString(*only, "scan"); scans { // measure reports a bad pattern
				return errors.Join(prepare(dir, *bin), installBenign(dir))
			}
			return prepare(dir, *bin)
		})
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		status = 1
	}
	os.Exit(status)
}

// prepare copies the programs to where the world's user can run them.
func prepare(dir, bin string) error {
	peers := filepath.Join(dir, "peers")
	install := exec.Command("npm", "install", "--ignore-scripts", "--prefix", peers, codexPackage, safetyNetPackage)
	if out, err := install.CombinedOutput(); err != nil {
		return fmt.Errorf("install %s: %w\n%s", codexPackage, err, out)
	}
	codex, _ := filepath.Glob(peers + "/node_modules/@openai/codex-linux-*/vendor/*/bin/codex")
	if len(codex) != 1 {
		return errors.New(codexPackage + " has no native program for this machine")
	}
	self, err := os.Executable()
	if err := errors.Join(err, os.Mkdir(dir+"/bin", 0o755), os.Symlink(codex[0], dir+"/bin/codex"), os.Symlink(peers+"/node_modules/.bin/cc-safety-net", dir+"/bin/cc-safety-net")); err != nil {
		return err
	}
	return exec.Command("install", "-m", "755", self, bin+"/nemesis", bin+"/nemesis-hook", bin+"/nemesis-jail", bin+"/nemesis-helper", dir+"/bin").Run()
}

func measure(only string) error {
	chosen, err := regexp.Compile(only)
	if err != nil {
		return err
	}
	fmt.Printf("Medians on %d cores.\n\n| Measure | nemesis | Beside | Ratio | Target |\n|---|---|---|---|---|\n", runtime.NumCPU())
	for _, group := range []struct {
		name string
		run  func(*world.User) error
	}{{"start", startUp}, {"hook", hook}, {"egress", egress}, {"work", work}, {"memory", memory}, {"checkpoint", checkpoints}, {"record", record}, {"dashboard", dashboard}, {"scan", defender}} {
		if !chosen.MatchString(group.name) {
			continue
		}
		user, err := world.NewUser(false)
		if err == nil {
			err = group.run(user)
			_, _ = output(user, "nemesis", "stop") // or it ends with the world's folder
		}
		if err != nil {
			return fmt.Errorf("%s: %w", group.name, err)
		}
	}
	return nil
}

func row(measure, unit string, ours float64, peer string, theirs float64, target string) {
	fmt.Printf("| %s | %.2f %s | %s: %.2f %s | %.2f× | %s |\n", measure, ours, unit, peer, theirs, unit, ours/theirs, target)
}
