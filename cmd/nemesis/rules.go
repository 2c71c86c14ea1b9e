package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/nemesis-sandbox/nemesis/enforce"
	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/enforce/policy"
)

func rulesCommand() *cobra.Command {
	return group("rules", "List, write and test the guard's rules", rulesList(), rulesNew(), rulesPath(), rulesTest(), rulesReload())
}

// here returns the user's folders, and the project around the current folder.
func here() (dirs policy.Dirs, project string, err error) {
	if dirs, err = policy.UserDirs(); err != nil {
		return dirs, "", err
	}
	dir, err := os.Getwd()
	if err != nil {
		return dirs, "", fmt.Errorf("the current folder is gone (%w); change to a project's folder", err)
	}
	return dirs, enforce.ProjectOf(dir, dirs.Home), nil
}

// loadPolicy also prints its notices.
func loadPolicy(cmd *cobra.Command) (*policy.Policy, error) {
	dirs, project, err := here()
	if err != nil {
		return nil, err
	}
	p, err := (&policy.Loader{Dirs: dirs}).Load(project)
	if err != nil {
		return nil, err
	}
	for _, text := range p.Notices {
		notice(cmd.ErrOrStderr(), text)
	}
	return p, nil
}

func rulesList() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "list", Short: "List the rules in force here", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			p, err := loadPolicy(cmd)
			if err != nil {
				return err
			}
			rows := newTable(cmd.OutOrStdout())
			defer rows.flush()
			for _, rule := range p.Rules {
				if summary := rule.Summary(); asJSON {
					printJSON(cmd.OutOrStdout(), summary)
				} else {
					rows.row(summary.ID, summary.Verdict, string(summary.Layer), summary.Description)
				}
			}
			return nil
		},
	}
	jsonFlag(cmd, &asJSON)
	return cmd
}

func rulesFolder(ofProject bool) (string, error) {
	dirs, project, err := here()
	if ofProject {
		return filepath.Join(project, policy.ProjectDir, policy.RulesDir), err
	}
	return filepath.Join(dirs.Config, policy.RulesDir), err
}

func rulesNew() *cobra.Command {
	var ofProject bool
	cmd := &cobra.Command{
		Use: "new [NAME]", Short: "Write a rule file to start from, and print its path", Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir, err := rulesFolder(ofProject)
			if err != nil {
				return err
			}
			path, err := enforce.NewRuleFile(dir, append(args, "custom")[0])
			if err == nil {
				fmt.Fprintln(cmd.OutOrStdout(), path)
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&ofProject, "project", false, "put it in the project, and not among your own rules")
	return cmd
}

func rulesPath() *cobra.Command {
	var ofProject bool
	cmd := &cobra.Command{
		Use: "path", Short: "Print the folder of your rules", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			dir, err := rulesFolder(ofProject)
			if err == nil {
				fmt.Fprintln(cmd.OutOrStdout(), dir)
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&ofProject, "project", false, "print the project's folder")
	return cmd
}

func rulesTest() *cobra.Command {
	return &cobra.Command{
		Use:   "test [FILE...]",
		Short: "Check rule files, and try each rule on its examples",
		Long: `Check rule files, and try each rule on its examples in the current folder.
Without a FILE, it takes your rules and the project's. It exits with 1 if an example fails.`,
		RunE: func(cmd *cobra.Command, files []string) error {
			load := func() (*policy.Policy, error) { return loadPolicy(cmd) }
			if len(files) > 0 {
				load = func() (*policy.Policy, error) { return policy.FromFiles(files) }
			}
			p, err := load()
			if err != nil {
				return err
			}
			guard, rules, examples, failed := enforce.HostGuard(), 0, 0, 0
			for _, rule := range p.Rules {
				if rule.Source.Layer == policy.BuiltIn {
					continue
				}
				rules, examples = rules+1, examples+len(rule.Examples.Match)+len(rule.Examples.Miss)
				for _, failure := range guard.TestRule(cmd.Context(), rule) {
					fmt.Fprintln(cmd.OutOrStdout(), action.Printable(failure, 1000))
					failed++
				}
			}
			fmt.Fprintf(cmd.OutOrStdout(), "%s, %s, %d failed\n", count(rules, "rule"), count(examples, "example"), failed)
			return exitStatus(min(failed, 1))
		},
	}
}

func rulesReload() *cobra.Command {
	return &cobra.Command{
		Use: "reload", Short: "Check that the rules load; edits apply without it", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			p, err := loadPolicy(cmd)
			if err != nil {
				return err
			}
			layers := map[policy.Layer]int{}
			for _, rule := range p.Rules {
				if !rule.Off {
					layers[rule.Source.Layer]++
				}
			}
			fmt.Fprintf(cmd.OutOrStdout(), "In force: %s, %d of yours and %d of the project's.\n", count(layers[policy.BuiltIn], "built-in rule"), layers[policy.User], layers[policy.Project])
			return nil
		},
	}
}
