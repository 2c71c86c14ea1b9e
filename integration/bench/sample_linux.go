package main

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nemesis-sandbox/nemesis/integration/world"
)

// sample takes one measurement.
type sample func() (float64, error)

// medians takes turns between the samples, so that a change in load hits all
// alike. The first round warms caches and is dropped. The pause matters for
// start-up: back-to-back runs hide waits in the kernel.
func medians(rounds int, pause time.Duration, samples ...sample) ([]float64, error) {
	values := make([][]float64, len(samples))
	for range rounds + 1 {
		for i, take := range samples {
			time.Sleep(pause)
			value, err := take()
			if err != nil {
				return nil, err
			}
			values[i] = append(values[i], value)
		}
	}
	middle := make([]float64, len(samples))
	for i := range values {
		middle[i] = slices.Sorted(slices.Values(values[i][1:]))[rounds/2]
	}
	return middle, nil
}

func millisecondsSince(start time.Time) float64 { return time.Since(start).Seconds() * 1e3 }

func inJail(flags []string, command ...string) []string {
	return slices.Concat([]string{"nemesis", "shell"}, flags, []string{"--"}, command)
}

func output(u *world.User, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := u.Command(context.Background(), args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w: %s", args, err, &stderr)
	}
	return string(out), err
}

// timed measures a whole process, in milliseconds.
func timed(u *world.User, args ...string) sample {
	return func() (float64, error) {
		start := time.Now()
		_, err := output(u, args...)
		return millisecondsSince(start), err
	}
}

// reported takes the number that a command prints.
func reported(u *world.User, args ...string) sample {
	return func() (float64, error) {
		out, err := output(u, args...)
		if err != nil {
			return 0, err
		}
		return strconv.ParseFloat(strings.TrimSpace(out), 64)
	}
}
