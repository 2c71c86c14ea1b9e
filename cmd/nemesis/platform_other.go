//go:build !linux

package main

import (
	"errors"

	"github.com/spf13/cobra"
)

func setupSystem(*cobra.Command, bool, bool) error {
	return errors.New("--system serves the jail, which only Linux has; run `nemesis setup` without it")
}

func platformCommands() []*cobra.Command { return nil }
