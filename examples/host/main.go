// Host is a small OpenWOP host built on the public API of listruns. It keeps
// runs and credentials in SQLite or PostgreSQL, and executes nothing.
//
// Without a command it runs a demo. "host help" lists the commands, and
// docs/host.md describes them.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	_ "time/tzdata" // the summary's zones, on a machine that has none
)

// A command declares its flags on fs and returns what to do once they are parsed.
type command struct {
	name, usage, summary string
	operands             int
	setup                func(fs *flag.FlagSet) action
}

type action func(ctx context.Context, operands []string) error

var commands = []command{
	{"demo", "[--addr ADDR]", "serve sample runs from ./.demo (the default command)", 0, demoCommand},
	{"migrate", "--store STORE", "create or upgrade the schema", 0, migrateCommand},
	{"serve", "--store STORE [--addr ADDR]", "serve HTTP until SIGTERM", 0, serveCommand},
	{"import", "--store STORE [--history] FILE", "add or update runs, or history entries, from JSON Lines; - is standard input", 1, importCommand},
	{"export", "--store STORE --tenant T [FILTERS]", "write runs as JSON Lines", 0, exportCommand},
	{"prune", "--store STORE --tenant T --before TIME [--unfinished]", "delete the runs that had finished by a time", 0, pruneCommand},
	{"repair", "--store STORE", "check the counts and labels against the runs, and set them right", 0, repairCommand},
	{"key", "--store STORE --tenant T [--scopes A,B]", "print a new bearer token", 0, keyCommand},
	{"revoke", "--store STORE ID", "revoke the token rl_ID_...", 1, revokeCommand},
	{"audit", "--store STORE --tenant T", "write project T's audit records as JSON Lines", 0, auditCommand},
	{localCommand, "--command-file FILE", "read a page of the history, as FILE says", 0, runCommand},
	{"check", "--url URL [--create WORKFLOWS] [--json]", "check any host's run list, with the token in RUNLIST_TOKEN", 0, checkCommand},
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	if err := run(ctx, os.Args[1:]); err != nil {
		err = withoutPasswords(err, os.Args[1:])
		if len(os.Args) > 1 && os.Args[1] == localCommand {
			printCommandError(err)
		} else {
			fmt.Fprintln(os.Stderr, "host:", err)
		}
		if _, ok := errors.AsType[usageError](err); ok {
			os.Exit(exitUsage)
		}
		os.Exit(1)
	}
}

// A usageError is a mistake in the command line.
type usageError string

const exitUsage = 64

func (e usageError) Error() string { return string(e) }

func run(ctx context.Context, args []string) error {
	name := "demo"
	if len(args) > 0 && !strings.HasPrefix(args[0], "--addr") {
		name, args = args[0], args[1:]
	}
	for _, c := range commands {
		if c.name == name {
			return c.run(ctx, args)
		}
	}
	if name == "help" || name == "-h" || name == "--help" {
		fmt.Println(overview())
		return nil
	}
	return usageError(fmt.Sprintf("unknown command %q\n%s", name, overview()))
}

func overview() string {
	var b strings.Builder
	b.WriteString("usage: host COMMAND [FLAGS]\n\n")
	for _, c := range commands {
		fmt.Fprintf(&b, "  %s %s\n      %s\n", c.name, c.usage, c.summary)
	}
	b.WriteString("\nSTORE is sqlite:PATH or a postgres:// URL. \"host COMMAND --help\" lists a command's flags.")
	return b.String()
}
