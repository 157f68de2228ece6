package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/runlist/history"
)

// localCommand is the command that programs call. It speaks only JSON.
const localCommand = "run"

func runCommand(fs *flag.FlagSet) action {
	path := fs.String("command-file", "", "the `FILE` that holds the command, of mode 0600"+required)
	return func(ctx context.Context, _ []string) error {
		text, err := readPrivateFile(*path)
		if err != nil {
			return err
		}
		c, err := parseCommandFile(text)
		if err != nil {
			return fmt.Errorf("%s: %w", *path, err)
		}
		page, err := c.execute(ctx)
		if err != nil {
			return err
		}
		return json.NewEncoder(os.Stdout).Encode(struct {
			SchemaVersion int    `json:"schemaVersion"`
			Operation     string `json:"operation"`
			history.Page
		}{commandSchemaVersion, history.Operation, page})
	}
}

// execute meets its failures in the order that a request over HTTP does.
func (c *commandFile) execute(ctx context.Context) (history.Page, error) {
	fail := func(code string, err error) (history.Page, error) {
		return history.Page{}, &history.Error{Code: code, Err: err}
	}
	if err := c.request.Target.Validate(); err != nil {
		return fail("invalid_route_path", err)
	}
	token, err := readPrivateFile(c.credentialFilePath)
	if err != nil {
		return fail("authentication_required", err)
	}
	h := new(host)
	if h.database, err = openDatabase("sqlite:"+c.databasePath, false); err == nil {
		defer h.close()
		err = h.openHistory(ctx, c.timeout)
	}
	if err != nil {
		return fail("workflow_run_list_unavailable", err)
	}
	caller, err := h.historyCaller(ctx, strings.TrimSpace(string(token)))
	if _, refused := errors.AsType[runlist.Refusal](err); refused {
		return fail("authentication_required", fmt.Errorf("%s holds no valid token: %w", c.credentialFilePath, err))
	} else if err != nil {
		return fail("authentication_unavailable", err)
	}
	return h.history.List(ctx, caller, c.request)
}

// printCommandError writes the one line by which the local command fails.
func printCommandError(err error) {
	code := "invalid_command"
	if failure, ok := errors.AsType[*history.Error](err); ok {
		code, err = failure.Code, failure.Err
	}
	_ = json.NewEncoder(os.Stderr).Encode(object{"code": code, "message": err.Error()}) // nowhere is left to report to
}

// readPrivateFile returns the text of a small file that only its owner can
// change or read.
func readPrivateFile(path string) ([]byte, error) {
	const maxSize = 16 << 10
	// Opening comes second, since it would wait forever on a named pipe.
	named, err := os.Lstat(path)
	if err != nil {
		return nil, err
	}
	if !named.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	opened, err := f.Stat()
	switch {
	case err != nil:
		return nil, err
	case !os.SameFile(named, opened):
		return nil, fmt.Errorf("%s was replaced while being opened", path)
	case opened.Mode().Perm() != 0o600:
		return nil, fmt.Errorf("%s has mode %04o, not 0600", path, opened.Mode().Perm())
	}
	data, err := io.ReadAll(io.LimitReader(f, maxSize+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxSize {
		return nil, fmt.Errorf("%s is larger than 16 KiB", path)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return text, err
}
