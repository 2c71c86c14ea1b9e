package doctor

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
)

// prober is a process that runs [Probe].
type prober struct {
	cmd     *exec.Cmd
	in      io.WriteCloser
	results *json.Decoder
	stderr  strings.Builder
	level   string
}

// startProber calls start, which must start cmd, and waits until it is ready.
func startProber(cmd *exec.Cmd, start func() error) (*prober, error) {
	p := &prober{cmd: cmd}
	cmd.Stderr = &p.stderr
	out, err := cmd.StdoutPipe()
	if err == nil {
		p.in, err = cmd.StdinPipe()
	}
	if err == nil {
		err = start()
	}
	if err != nil {
		return nil, err
	}
	p.results = json.NewDecoder(out)
	p.level, err = p.next()
	return p, err
}

// errEnded marks a prober that could not answer, unlike an act that failed.
var errEnded = errors.New("the test's process ended")

func (p *prober) next() (string, error) {
	var r result
	if err := p.results.Decode(&r); err != nil {
		return "", fmt.Errorf("%w: %s", errEnded, cmp.Or(strings.TrimPrefix(p.end(), "nemesis: "), p.cmd.ProcessState.String()))
	}
	if r.Error != "" {
		return r.Output, errors.New(r.Error)
	}
	return r.Output, nil
}

func (p *prober) try(name, argument string) (string, error) {
	_ = json.NewEncoder(p.in).Encode(act{name, argument}) // next says that it has ended
	return p.next()
}

// end returns its standard error. It may be called again.
func (p *prober) end() string {
	_ = p.in.Close()
	_ = p.cmd.Wait()
	return strings.TrimSpace(p.stderr.String())
}

// tryOnce has a new process try one act.
func tryOnce(cmd *exec.Cmd, start func() error, name, argument string) (string, error) {
	p, err := startProber(cmd, start)
	if err != nil {
		return "", err
	}
	defer p.end()
	return p.try(name, argument)
}
