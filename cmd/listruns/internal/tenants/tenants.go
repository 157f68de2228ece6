// Package tenants finds the tenants in a host's table, by the names that people know them by.
package tenants

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/listruns/listruns/cmd/listruns/internal/guess"
	"github.com/listruns/listruns/cmd/listruns/internal/source"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage/codec"
	"github.com/listruns/listruns/tenant"
)

// A Tenant has runs in the table.
type Tenant struct {
	ID     tenant.ID
	Stored string // the values of its columns, for a person to read
	Name   string // from the table that those refer to, or else the same
	Runs   int    // zero if they were not counted
}

// A List has the busiest tenants first.
type List struct {
	Tenants []Tenant
	Whole   bool // there are no others
}

// A Directory reads the tenants of a mapped table.
type Directory struct {
	Table   *source.Table
	Mapping *guess.Proposal
	Codec   codec.Codec
}

const (
	most       = 10_000
	countTime  = 3 * time.Second
	sampleRows = 20_000
)

// Columns returns those that say whose a run is. Without any there is one tenant.
func (d *Directory) Columns() []string { return d.Mapping.Table.Tenant }

// List counts each tenant's runs. If the table is too large for that, it finds the tenants in a sample.
func (d *Directory) List(ctx context.Context) (List, error) {
	if only := d.Mapping.Table.OnlyTenant; only != "" {
		return List{Tenants: []Tenant{{ID: only, Stored: string(only), Name: string(only)}}, Whole: true}, nil
	}
	var keys []*source.Column
	for _, name := range d.Columns() {
		keys = append(keys, d.Table.Column(name))
	}
	limited, cancel := context.WithTimeout(ctx, countTime)
	defer cancel()
	groups, err := d.Table.Count(limited, most, d.Mapping.Table.Where, keys, d.Mapping.TenantNames)
	counted := err == nil
	if !counted && limited.Err() != nil {
		var sample source.Sample
		sample, err = d.Table.Sample(ctx, sampleRows, slices.Concat(keys, d.Mapping.TenantNames)...)
		groups = sample.Groups
	}

	list := List{Whole: counted && len(groups) < most}
	for _, group := range groups {
		stored, names := group.Values[:len(keys)], group.Values[len(keys):]
		for i := range names {
			names[i] = cmp.Or(names[i], stored[i])
		}
		t := Tenant{ID: tenant.ID(d.Codec.Encode(strings.Join(stored, codec.Separator))), Stored: join(stored), Name: join(names)}
		if counted {
			t.Runs = group.Rows
		}
		list.Tenants = append(list.Tenants, t)
	}
	return list, err
}

func join(parts []string) string { return strings.ToValidUTF8(strings.Join(parts, " / "), "\uFFFD") }

// ErrUnknown is the error for a name that leads to no tenant, or to several.
var ErrUnknown = errors.New("no such tenant")

// Find returns the tenant that has an id, a stored value or a name. For one that is not in
// list, which may be old or in part, it asks the engine for a run.
func (d *Directory) Find(ctx context.Context, list List, engine *runlist.Engine, typed string) (Tenant, error) {
	for _, field := range []func(Tenant) string{
		func(t Tenant) string { return string(t.ID) },
		func(t Tenant) string { return t.Stored },
		func(t Tenant) string { return t.Name },
	} {
		found := slices.DeleteFunc(slices.Clone(list.Tenants), func(t Tenant) bool { return field(t) != typed })
		if len(found) == 1 {
			return found[0], nil
		}
		if len(found) > 1 {
			return Tenant{}, fmt.Errorf("%w: %q is the name of both %s and %s, so give one of those", ErrUnknown, typed, found[0].Stored, found[1].Stored)
		}
	}
	for _, id := range slices.Compact([]tenant.ID{tenant.ID(typed), tenant.ID(d.Codec.Encode(typed))}) {
		stored, ok := d.Codec.Decode(string(id))
		if !ok || !id.Valid() {
			continue
		}
		page, err := engine.List(ctx, runlist.Request{Tenant: id, Limit: 1})
		if err != nil || len(page.Runs) > 0 || page.NextCursor != "" {
			name := join(strings.Split(stored, codec.Separator))
			return Tenant{ID: id, Stored: name, Name: name}, err
		}
	}
	return Tenant{}, fmt.Errorf("%w: no run belongs to %q", ErrUnknown, join(strings.Split(typed, codec.Separator)))
}
