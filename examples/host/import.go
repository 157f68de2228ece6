package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"golang.org/x/sync/errgroup"

	"github.com/listruns/listruns/storage"
)

func importCommand(fs *flag.FlagSet) action {
	isHistory := fs.Bool("history", false, "the lines are entries of the history, not runs")
	return withHost(fs, func(ctx context.Context, h *host, operands []string) error {
		input := os.Stdin
		if operands[0] != "-" {
			var err error
			if input, err = os.Open(operands[0]); err != nil {
				return err
			}
			defer input.Close()
		}
		if *isHistory {
			return h.historyImporter().run(ctx, input)
		}
		return h.runImporter().run(ctx, input)
	})
}

func (h *host) runImporter() *importer[storage.Run] {
	return &importer[storage.Run]{
		one: "run", many: "runs", timeName: "createdAt",
		parse:    parseRun,
		identify: func(run *storage.Run) (string, int64) { return run.ID.String(), run.CreatedAt.UnixNano() },
		check:    h.writer.CheckPut,
		put:      h.writer.Put,
	}
}

func (h *host) historyImporter() *importer[storage.Admission] {
	return &importer[storage.Admission]{
		one: "history entry", many: "history entries", timeName: "admittedAtMs",
		parse:    func(line []byte, a *storage.Admission) error { return a.UnmarshalJSON(line) },
		identify: func(a *storage.Admission) (string, int64) { return a.ProjectID + "/" + a.RunID, a.AdmittedAtMs },
		check:    h.admissions.CheckPut,
		put:      h.admissions.Put,
	}
}

// errDamaged is a line that export wrote for a damaged run. It holds only the
// keys, and must not replace a whole run.
var errDamaged = errors.New("the run is marked as damaged")

// An importer loads records from JSON Lines in two passes. The first checks
// everything, so an invalid line changes nothing. The second commits in short
// batches, so other writers, a revocation among them, never wait long.
type importer[T any] struct {
	one, many  string // the noun for a record
	timeName   string
	parse      func(line []byte, record *T) error
	identify   func(record *T) (id string, fixed int64) // the time that no update may change
	check, put func(ctx context.Context, records ...T) error

	stale, damaged, repaired lineCount
}

// A lineCount counts the lines of one kind, and knows the first.
type lineCount struct{ count, first int }

func (c *lineCount) add(line int) {
	if c.count++; c.first == 0 || line < c.first {
		c.first = line
	}
}

func (c *lineCount) report(verb, adjective, reason string) {
	switch {
	case c.count == 1:
		fmt.Printf("%s 1 %s line (line %d): %s\n", verb, adjective, c.first, reason)
	case c.count > 1:
		fmt.Printf("%s %d %s lines (the first is line %d): %s\n", verb, c.count, adjective, c.first, reason)
	}
}

func (im *importer[T]) run(ctx context.Context, input io.Reader) error {
	// The second pass reads a copy: standard input comes only once, and a file
	// could change in between.
	spool, err := os.CreateTemp("", "host-import-")
	if err != nil {
		return err
	}
	// Where an open file can be removed, not even a kill leaves it behind.
	if os.Remove(spool.Name()) != nil {
		defer os.Remove(spool.Name())
	}
	defer spool.Close()

	total, err := im.checkAll(ctx, input, spool)
	if err != nil {
		return fmt.Errorf("%w; nothing was imported", err)
	}
	if _, err := spool.Seek(0, io.SeekStart); err != nil {
		return err
	}
	progress := newProgress("imported")
	progress.total = total
	err = im.eachBatch(spool, progress, func(records []T, numbers []int) error { return im.putFresh(ctx, records, numbers) })
	if err != nil {
		return fmt.Errorf("%w; %d of %s were imported, and running the import again completes it", err, progress.count-im.stale.count, plural(total, im.one, im.many))
	}
	fmt.Println("imported", plural(total-im.stale.count, im.one, im.many))
	im.stale.report("passed over", "stale", storage.ErrStale.Error())
	im.damaged.report("passed over", "damaged", errDamaged.Error())
	im.repaired.report("repaired", "broken", "text that is not UTF-8 became U+FFFD; if the file is in another encoding, convert it and import it again")
	return nil
}

// putFresh writes the records that are not stale. It may take several rounds,
// since another writer can make more of them stale in between.
func (im *importer[T]) putFresh(ctx context.Context, records []T, numbers []int) error {
	for {
		err := im.put(ctx, records...)
		refused, ok := errors.AsType[*storage.BatchError](err)
		if !ok || len(refused.Stale) == 0 {
			return err
		}
		kept, stale := 0, refused.Stale
		for i := range records {
			if len(stale) > 0 && stale[0] == i {
				im.stale.add(numbers[i])
				stale = stale[1:]
				continue
			}
			records[kept], numbers[kept] = records[i], numbers[i]
			kept++
		}
		records, numbers = records[:kept], numbers[:kept]
	}
}

// checkAll checks input, copies it to spool and returns its number of records.
func (im *importer[T]) checkAll(ctx context.Context, input io.Reader, spool io.Writer) (int, error) {
	seen, err := newSeenTimes(ctx)
	if err != nil {
		return 0, err
	}
	defer seen.close()
	copied := bufio.NewWriterSize(spool, 64<<10)
	progress := newProgress("checked")
	err = im.eachBatch(io.TeeReader(input, copied), progress, func(records []T, numbers []int) error {
		if err := im.check(ctx, records...); err != nil && !errors.Is(err, storage.ErrStale) {
			return err
		}
		for i := range records {
			id, fixed := im.identify(&records[i])
			if err := seen.add(ctx, id, fixed, numbers[i]); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		err = seen.conflict(ctx, im.timeName)
	}
	if err == nil {
		err = copied.Flush()
	}
	return progress.count, err
}

// eachBatch parses r and calls fn with a few records at a time, and the numbers
// of their lines. It parses the next while fn is at work.
func (im *importer[T]) eachBatch(r io.Reader, progress *progress, fn func(records []T, numbers []int) error) error {
	const maxRecords, maxBytes = 4000, 4 << 20
	defer progress.done()
	var records []T
	var numbers []int
	size := 0
	im.damaged, im.repaired = lineCount{}, lineCount{} // each pass meets the same
	var working errgroup.Group
	flush := func() error {
		if err := working.Wait(); err != nil {
			return err
		}
		batch, lines := records, numbers
		records, numbers, size = make([]T, 0, len(batch)), nil, 0
		working.Go(func() error {
			err := fn(batch, lines)
			if refused, ok := errors.AsType[*storage.BatchError](err); ok {
				return fmt.Errorf("line %d: %w", lines[refused.Index], refused.Err)
			} else if err == nil {
				progress.add(len(batch))
			}
			return err
		})
		return nil
	}
	err := eachLine(r, func(number int, line []byte) error {
		var record T
		if err := im.parse(line, &record); errors.Is(err, errDamaged) {
			im.damaged.add(number)
			return nil
		} else if err != nil {
			if line[0] == '[' {
				err = fmt.Errorf("%w; the input must be JSON Lines, not an array, which jq -c '.[]' converts", err)
			} else if line[0] != '{' || line[len(line)-1] != '}' {
				err = fmt.Errorf("%w; each line must be one whole JSON object", err)
			}
			// An earlier line of this batch may be at fault too.
			return cmp.Or(flush(), fmt.Errorf("line %d: %w", number, err))
		}
		if !utf8.Valid(line) {
			im.repaired.add(number)
		}
		records, numbers = append(records, record), append(numbers, number)
		if size += len(line); len(records) == maxRecords || size >= maxBytes {
			return flush()
		}
		return nil
	})
	if err == nil {
		err = flush()
	}
	return cmp.Or(working.Wait(), err) // the earlier line comes first
}
