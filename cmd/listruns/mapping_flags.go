package main

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/listruns/listruns/cmd/listruns/internal/guess"
	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/ident"
	"github.com/listruns/listruns/tenant"
)

const envDB = "LISTRUNS_DB"

const mappingHelp = `The database is sqlite:PATH, postgres://USER:PASSWORD@HOST/NAME or
mysql://USER:PASSWORD@HOST/NAME, from --db or else LISTRUNS_DB. It is only read.

The tables of River, pg-boss, graphile-worker, Oban, DBOS, Temporal, Prefect,
Airflow, Dagster and Celery are known. Any other is guessed from the catalogue
and a sample of the rows. A flag overrides each guess. Where a flag takes SQL,
that is a column, an expression, or "none".`

// mappingFlags are the flags of map and peek, which so arrive at the same mapping.
type mappingFlags struct {
	db, table string
	given     guess.Given

	besideFilters bool // see declareBesideFilters
}

func (m *mappingFlags) declare(cmd *cobra.Command) {
	m.declareTable(cmd)
	m.declareGuesses(cmd.Flags())
	suggest(cmd, "time-unit", "s", "ms", "us", "ns")
	suggest(cmd, "other-status", statusNames()...)
}

// sharedName matches the flags that also select runs, for a command that has both kinds.
var sharedName = regexp.MustCompile(`--(tenant|workflow|status|label|zone)\b`)

// declareBesideFilters is declare for such a command. There those flags begin with --map-.
func (m *mappingFlags) declareBesideFilters(cmd *cobra.Command) {
	m.besideFilters = true
	m.declareTable(cmd)
	guesses := pflag.NewFlagSet("", pflag.ContinueOnError)
	m.declareGuesses(guesses)
	guesses.VisitAll(func(flag *pflag.Flag) {
		name := strings.TrimPrefix(m.reword("--"+flag.Name), "--")
		cmd.Flags().AddFlag(&pflag.Flag{Name: name, Value: flag.Value, Usage: flag.Usage, Hidden: true})
	})
}

// reword spells the flags in some advice as this command does.
func (m *mappingFlags) reword(advice string) string {
	if !m.besideFilters {
		return advice
	}
	return sharedName.ReplaceAllString(advice, "--map-$1")
}

func (m *mappingFlags) rewordError(err error) error {
	reworded := errors.New(m.reword(err.Error()))
	if _, ok := errors.AsType[usageError](err); ok {
		return usageError{reworded}
	}
	return reworded
}

func (m *mappingFlags) declareTable(cmd *cobra.Command) {
	cmd.Flags().StringVar(&m.db, "db", "", "the database's `URL` (default $"+envDB+")")
	cmd.Flags().StringVar(&m.table, "table", "", "the `name` of the table or view of runs")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("table", m.completeTable))
}

func (m *mappingFlags) declareGuesses(flags *pflag.FlagSet) {
	g := &m.given
	g.Labels = map[string]string{}
	flags.StringSliceVar(&g.Tenant, "tenant", nil, "the `columns` that say whose a run is, or none")
	flags.Func("only-tenant", "put all runs in one list, of the tenant with this `name`", func(s string) (err error) {
		g.OnlyTenant, err = tenant.Parse(s)
		return err
	})
	flags.StringVar(&g.ID, "id", "", "the `column` of a run's id")
	flags.StringVar(&g.Created, "created", "", "the creation time, which orders the list, as `SQL`")
	flags.StringVar(&g.Started, "started", "", "the start time, as `SQL`")
	flags.StringVar(&g.Finished, "finished", "", "the finish time, as `SQL`")
	flags.Func("time-unit", "the `unit` of times that are numbers: s, ms, us or ns", func(s string) error {
		units := map[string]time.Duration{"s": time.Second, "ms": time.Millisecond, "us": time.Microsecond, "ns": time.Nanosecond}
		if g.TimeUnit = units[s]; g.TimeUnit == 0 {
			return errors.New("it is not s, ms, us or ns")
		}
		return nil
	})
	flags.StringVar(&g.TimeLayout, "time-layout", "", "the `layout` of times that are text, as in Go: '2006-01-02 15:04:05'")
	flags.Func("zone", "the `zone` of stored times that name none, such as UTC, Asia/Tokyo or +09:00", func(s string) (err error) {
		g.Zone, err = loadZone(s)
		return err
	})
	flags.StringVar(&g.Workflow, "workflow", "", "the workflow, as `SQL`")
	flags.StringVar(&g.Status, "status", "", "the stored status, as `SQL`")
	flags.Func("statuses", "what stored statuses mean, as `pairs` such as 0=pending,2=failed", m.addStatuses)
	flags.Func("other-status", "the `status` of any other stored value (default pending)", func(s string) (err error) {
		g.OtherStatus, err = filter.ParseStatus(s)
		return err
	})
	flags.StringVar(&g.Error, "error", "", "the error's message, as `SQL`")
	flags.StringVar(&g.Inputs, "inputs", "", "the inputs, a JSON object, as `SQL` (default none)")
	flags.Func("label", "a label to filter by, as `NAME=SQL` or a column's name; repeat it for several", func(s string) error {
		name, value, ok := strings.Cut(s, "=")
		if g.Labels[name] = value; !ok {
			g.Labels[name] = name
		}
		return ident.CheckLabelName(name)
	})
	flags.StringVar(&g.Where, "where", "", "a condition that every listed row meets, as `SQL`")
}

func (m *mappingFlags) addStatuses(pairs string) (err error) {
	if m.given.Statuses == nil {
		m.given.Statuses = map[string]filter.Status{}
	}
	for pair := range strings.SplitSeq(pairs, ",") {
		i := strings.LastIndex(pair, "=")
		if i < 0 {
			return fmt.Errorf("%q is not STORED=STATUS, as in 2=failed", pair)
		}
		stored, status := strings.TrimSpace(pair[:i]), strings.ToLower(strings.TrimSpace(pair[i+1:]))
		if m.given.Statuses[stored], err = filter.ParseStatus(status); err != nil {
			return err
		}
	}
	return nil
}
