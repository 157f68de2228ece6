package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/tenant"
)

// required ends the description of a flag that must be given.
const required = " (required)"

// run parses args, in which flags may follow operands, and runs the command.
func (c command) run(ctx context.Context, args []string) error {
	fs := flag.NewFlagSet(c.name, flag.ContinueOnError)
	fs.SetOutput(io.Discard)
	act := c.setup(fs)
	operands, err := parseFlags(fs, args)
	if errors.Is(err, flag.ErrHelp) {
		fmt.Printf("usage: host %s %s\n\n%s\n\n", c.name, c.usage, c.summary)
		fs.SetOutput(os.Stdout)
		fs.PrintDefaults()
		return nil
	}
	if err == nil && len(operands) != c.operands {
		err = fmt.Errorf("%s takes %d argument(s) besides its flags, not %d", c.name, c.operands, len(operands))
	}
	if err != nil {
		return usageError(fmt.Sprintf("%v\nusage: host %s %s", err, c.name, c.usage))
	}
	return act(ctx, operands)
}

func parseFlags(fs *flag.FlagSet, args []string) (operands []string, err error) {
	for {
		if err := fs.Parse(args); err != nil {
			return nil, err
		}
		if fs.NArg() == 0 {
			break
		}
		operands, args = append(operands, fs.Arg(0)), fs.Args()[1:]
	}
	given := map[string]bool{}
	fs.Visit(func(f *flag.Flag) { given[f.Name] = true })
	fs.VisitAll(func(f *flag.Flag) {
		if strings.HasSuffix(f.Usage, required) && !given[f.Name] && err == nil {
			err = fmt.Errorf("--%s is required", f.Name)
		}
	})
	return operands, err
}

func storeFlag(fs *flag.FlagSet) *string {
	return fs.String("store", "", "`STORE`: sqlite:PATH or a postgres:// URL"+required)
}

func addrFlag(fs *flag.FlagSet) *string {
	return fs.String("addr", "127.0.0.1:8080", "the `address` to listen on; port 0 picks a free one")
}

func tenantFlag(fs *flag.FlagSet) *tenant.ID {
	t := new(tenant.ID)
	fs.Func("tenant", "the tenant's `id`"+required, func(s string) error { return t.UnmarshalText([]byte(s)) })
	return t
}

func timeFlag(fs *flag.FlagSet, t *time.Time, name, usage string) {
	fs.Func(name, usage, func(s string) (err error) {
		*t, err = filter.ParseTime(s)
		return err
	})
}
