// Listruns shows the runs in a host's database or behind its API.
//
// For a host's author, map proposes a mapping for a table, peek serves the runs
// page over it, and check tests a running endpoint. For a caller, list, get and
// summary print runs and their counts. See "listruns help".
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"
	_ "time/tzdata" // for --zone where the system has no zones

	"github.com/spf13/cobra"

	"github.com/listruns/listruns/cmd/listruns/internal/terminal"
)

func main() {
	signal.Ignore(syscall.SIGPIPE) // run sees the closed pipe as an error instead
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	os.Exit(run(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

// The exit statuses, besides 0.
const (
	exitFailed      = 1
	exitUsage       = 2
	exitInterrupted = 130
)

// A usageError is a mistake in the command line.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func run(ctx context.Context, args []string, stdout, stderr io.Writer) (exit int) {
	parsed := false
	root := newRoot()
	root.PersistentPreRun = func(*cobra.Command, []string) { parsed = true }
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	cmd, err := root.ExecuteContextC(ctx)
	if file, ok := errors.AsType[*fs.PathError](err); err == nil || ok && errors.Is(file, syscall.EPIPE) {
		return 0
	} else if ctx.Err() != nil {
		return exitInterrupted
	}
	fmt.Fprintln(stderr, "listruns:", terminal.Lines(withoutPasswords(err.Error(), args)))
	if _, ok := errors.AsType[usageError](err); ok || !parsed {
		fmt.Fprintf(stderr, "See '%s --help'.\n", cmd.CommandPath())
		return exitUsage
	}
	return exitFailed
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "listruns",
		Short: "Show the runs in a host's database or behind its API",
		Example: `  listruns peek --db sqlite:app.db --table jobs
  RUNLIST_TOKEN=... listruns list --url https://host.example --status failed`,
		SilenceErrors: true, SilenceUsage: true,
	}
	cobra.EnableCommandSorting = false
	root.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		if err.Error() == "unknown flag: --token" {
			return fmt.Errorf("%w; the token comes from %s, as other users of the machine can read flags", err, envToken)
		}
		// What follows an unknown letter may be a password, as in mysql's -pSECRET.
		if text, _, cut := strings.Cut(err.Error(), " in -"); cut && strings.HasPrefix(text, "unknown shorthand flag") {
			return errors.New(text)
		}
		return err
	})
	if build, ok := debug.ReadBuildInfo(); ok {
		root.Version = build.Main.Version
	}
	add := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, cmd := range commands {
			cmd.GroupID, cmd.ValidArgsFunction, cmd.Flags().SortFlags = title, cobra.NoFileCompletions, false
			if cmd.Args == nil {
				cmd.Args = noArguments
			}
			root.AddCommand(cmd)
		}
	}
	add("For a host's author:", peekCommand(), mapCommand(), checkCommand())
	add("For a caller:", listCommand(), getCommand(), summaryCommand())
	return root
}

// noArguments does not quote what it refuses, which may be the rest of a password with a space.
func noArguments(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("%s takes only flags, and an argument follows none; for example:\n%s", cmd.Name(), cmd.Example)
	}
	return nil
}

// suggest has the shell complete a flag with these values.
func suggest(cmd *cobra.Command, flag string, values ...string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)))
}

// warn writes a line that is no part of the result.
func warn(cmd *cobra.Command, format string, args ...any) {
	fmt.Fprintln(cmd.ErrOrStderr(), terminal.Lines(fmt.Sprintf(format, args...)))
}
