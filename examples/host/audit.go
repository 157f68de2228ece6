package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"io"
	"os"
)

func auditCommand(fs *flag.FlagSet) action {
	// Not every project id is a tenant id, nor the other way round.
	var project string
	fs.Func("tenant", "the project's `id`"+required, func(s string) error {
		if project = s; !isProjectID(s) {
			return errors.New("a project id is " + projectIDRule)
		}
		return nil
	})
	return withHost(fs, func(ctx context.Context, h *host, _ []string) error {
		out := bufio.NewWriterSize(os.Stdout, 64<<10)
		return errors.Join(h.writeAudit(ctx, project, out), out.Flush())
	})
}

func (h *host) writeAudit(ctx context.Context, project string, out io.Writer) error {
	lines := json.NewEncoder(out)
	for record, err := range h.admissions.Audits(ctx, project) {
		if err == nil {
			err = lines.Encode(record)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
