package runs

import (
	"encoding/base64"
	"slices"
	"strings"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/stored"
	"github.com/listruns/listruns/storage/sqlstore/internal/bulk"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
	"github.com/listruns/listruns/tenant"
)

// labelKey returns name:value, or name:# and the value in base64 unless that is
// plain. So a key is ASCII, which every database can hold, and has no space or
// quote, so that SQL can split and search a run's keys.
func labelKey(p filter.Pair) string {
	if strings.ContainsFunc(p.Value, func(r rune) bool { return r <= '#' || r == '\\' || r > '~' }) {
		return p.Name + ":#" + base64.RawURLEncoding.EncodeToString([]byte(p.Value))
	}
	return p.Name + ":" + p.Value
}

// labelOf is the inverse of labelKey.
func labelOf(key string) filter.Pair {
	name, value, _ := strings.Cut(key, ":")
	if encoded, ok := strings.CutPrefix(value, "#"); ok {
		if decoded, err := base64.RawURLEncoding.DecodeString(encoded); err == nil {
			value = string(decoded)
		}
	}
	return filter.Pair{Name: name, Value: value}
}

// joinLabels returns the column labels: their keys, with a space on both sides of each.
func joinLabels(labels []filter.Pair) string {
	var b strings.Builder
	for _, p := range labels {
		b.WriteByte(' ')
		b.WriteString(labelKey(p))
	}
	b.WriteByte(' ')
	return b.String()
}

// A labelRow says that a run has a label.
type labelRow struct {
	run     tenant.RunID
	key     string
	created int64
}

const labelColumns = "run_tenant, label, run_created_at, run_id"

func (l labelRow) values() sqltext.Cond {
	return sqlOf("(", text(l.run.Tenant), ", ", text(l.key), ", ", l.created, ", ", text(l.run.Opaque), ")")
}

func (l labelRow) is() sqltext.Cond { return sqlOf("("+labelColumns+") = ", l.values()) }

func (t *Tables) newLabels() *bulk.Insert {
	x := &bulk.Insert{Table: t.Labels, Columns: labelColumns, Tail: "ON CONFLICT DO NOTHING"}
	if t.Flavor.labelRow != "" {
		x.Columns, x.Row, x.Width = labelColumns+", run_row", t.Flavor.labelRow, 4
	}
	return x
}

// addLabels adds those of a run that it did not have.
func addLabels(labels *bulk.Insert, r *stored.Row, had []filter.Pair) {
	for _, p := range r.Labels {
		if !slices.Contains(had, p) {
			labels.Args = append(labels.Args, string(r.ID.Tenant), labelKey(p), r.Created, r.ID.Opaque)
		}
	}
}
