package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/nemesis-sandbox/nemesis/integration/world"
)

// benignPackages are known by reputation, and are installed without their scripts.
var benignPackages = strings.Fields(`typescript@5.9.3 webpack eslint vite@8.4.6 express esbuild prisma@6.19.3 @prisma/client@6.19.3 playwright-core@1.66.1
	jest next@16.5.3 react react-dom prettier axios pg`)

func installBenign(dir string) error {
	install := exec.Command("npm", append([]string{"install", "--ignore-scripts", "--prefix", dir + "/benign"}, benignPackages...)...)
	if out, err := install.CombinedOutput(); err != nil {
		return fmt.Errorf("install the packages to scan: %w\n%s", err, out)
	}
	return nil
}

// literals are 48 tell-tale ones, for ripgrep.
var literals = strings.Fields(`eval( Function( atob( base64 child_process execSync spawnSync fromCharCode inflateSync gunzipSync createDecipher runInThisContext
	XMLHttpRequest WebSocket https.request net.connect net.Socket .ssh/ id_rsa .aws/ .npmrc .netrc .bashrc .zshrc crontab authorized_keys /dev/tcp/ b64decode urlopen
	subprocess os.system socket.socket __import__ marshal.loads preinstall postinstall unlinkSync __filename disableAllHooks webhook wget LaunchAgents .git/hooks
	process.env) Buffer.from( pty.spawn TCPSocket decode64`)

// inertSample is never run.
const inertSample = "eval(atob(text))"

func defender(u *world.User) error {
	packages, peak, summary := world.Dir()+"/benign/node_modules", int64(0), ""
	scanned := func() (float64, error) {
		start, cmd := time.Now(), u.Command(context.Background(), "nemesis", "scan", packages)
		out, err := cmd.Output()
		if usage, ok := cmd.ProcessState.SysUsage().(*syscall.Rusage); ok {
			peak, summary = max(peak, usage.Maxrss), string(out)
		}
		return millisecondsSince(start), err
	}
	search := []string{"rg", "-uu", "-l", "-F"}
	for _, literal := range literals {
		search = append(search, "-e", literal)
	}
	m, err := medians(7, 0, scanned, timed(u, append(search, packages)...))
	if err != nil {
		return err
	}
	row("Scan of the npm set: "+strings.TrimSpace(summary), "ms", m[0], "ripgrep, 48 literals", m[1], "2.5×")
	fmt.Printf("| Its peak memory | %d MiB | | | 200 MiB |\n", peak>>10)
	if m, err = medians(1, 0, reported(u, inJail(nil, "bench", "drop", "dropped")...)); err != nil {
		return err
	}
	fmt.Printf("| From closing a malicious file to its quarantine | %.2f ms | | | 100 ms |\n", m[0])
	const drops = 10
	script := fmt.Sprintf(`cp -r "$0" node_modules & for i in $(seq %d); do sleep 0.05; mkdir -p node_modules/.in$i; echo '%s' > node_modules/.in$i/a.js; done; wait`, drops, inertSample)
	_, copyErr := output(u, inJail([]string{"--allow-read", packages}, "sh", "-ec", "mkdir node_modules; "+script, packages)...)
	held, err := output(u, "nemesis", "quarantine", "list")
	fmt.Printf("| Samples missed while the npm set is copied in | %d of %d | | | 0 |\n", drops-strings.Count(held, "node_modules/.in"), drops)
	return errors.Join(copyErr, err)
}

// drop times one file, from its closing until it is gone.
func drop(name string) sample {
	round := 0
	return func() (float64, error) {
		round++
		file := fmt.Sprint(name, round, ".js")
		err := os.WriteFile(file, []byte(inertSample), 0o644)
		start := time.Now()
		for err == nil && time.Since(start) < 10*time.Second {
			time.Sleep(time.Millisecond)
			_, err = os.Lstat(file)
		}
		if !errors.Is(err, os.ErrNotExist) {
			return 0, errors.Join(errors.New("the sample was not quarantined"), err)
		}
		return millisecondsSince(start), nil
	}
}
