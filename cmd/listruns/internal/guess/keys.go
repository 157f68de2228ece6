package guess

import (
	"cmp"
	"slices"
	"strings"

	"github.com/listruns/listruns/cmd/listruns/internal/source"
)

const keySuffix = `(_id|_uuid|_key|_code|_name|_slug)?`

var tenantNames = words(
	`tenant`+keySuffix, `(org|organi[sz]ation)`+keySuffix, `(workspace|account|company|customer)`+keySuffix,
	`(team|namespace)`+keySuffix, `project`+keySuffix, `(repo|repository)`+keySuffix, `(shop|site|app)_id`,
)

func (g *guesser) tenant() {
	g.Table.OnlyTenant = g.given.OnlyTenant
	if g.given.OnlyTenant != "" || slices.Equal(g.given.Tenant, []string{None}) {
		g.Table.OnlyTenant = cmp.Or(g.given.OnlyTenant, "default")
		return
	}
	for _, name := range g.given.Tenant {
		g.Table.Tenant = append(g.Table.Tenant, g.column("--tenant", name).Name)
	}
	if g.Table.Tenant != nil {
		return
	}
	named := g.find(tenantNames, keyKinds)
	if c := g.choose("Tenant", "--tenant", keep(named, func(c *source.Column) bool { return !g.hasGaps(c) })); c != nil {
		g.Table.Tenant = []string{c.Name}
		return
	}
	g.Table.OnlyTenant = "default"
	if named != nil {
		g.doubt("OnlyTenant", "Some rows have no %s, and no tenant would see them, so all runs are in one list; --tenant %[1]s divides them all the same.", named[0].Name)
	} else {
		g.doubt("OnlyTenant", "No column looks like a tenant, so all runs are in one list; --tenant names a column, and --only-tenant the one tenant.")
	}
}

// nameTenants follows a tenant's key to the name in another table, where there is one.
func (g *guesser) nameTenants() {
	for _, name := range g.Table.Tenant {
		c := g.t.Column(name)
		lookedUp := g.lookUp(c)
		if g.system != nil && name == g.system.Tenant {
			if sql := g.system.TenantName.Resolve(g.ctx, g.t); sql != "" {
				lookedUp = sqlColumn(sql)
			}
		}
		g.TenantNames = append(g.TenantNames, cmp.Or(lookedUp, c))
	}
}

var idNames = words(`id|pk`, `(run|job|execution|task)_(id|uuid)`, `uuid|uid|guid`)

func (g *guesser) identity() {
	g.findID()
	isKey := func(key []*source.Column) bool { return slices.Equal(key, []*source.Column{g.id}) }
	g.UniqueID = isKey(g.t.Key) || slices.ContainsFunc(g.t.Unique, isKey) || g.system != nil && g.Table.ID == g.system.ID
}

// findID finds a column that is unique within a tenant.
func (g *guesser) findID() {
	if g.given.ID != "" {
		g.id = g.column("--id", g.given.ID)
		g.Table.ID = g.id.Name
		return
	}
	var unique []*source.Column
	for _, key := range append([][]*source.Column{g.t.Key}, g.t.Unique...) {
		// The key of a partitioned table also has the time.
		rest := keep(key, func(c *source.Column) bool {
			return !slices.Contains(g.Table.Tenant, c.Name) && c.Name != g.Table.CreatedAt
		})
		if len(rest) == 1 && rest[0].Kind&keyKinds != 0 && !g.hasGaps(rest[0]) && (unique == nil || idNames.has(g.names[rest[0]]...)) {
			unique = append(unique, rest[0])
		}
	}
	if g.id = g.choose("ID", "--id", slices.Compact(unique)); g.id == nil {
		g.id = first(keep(g.find(idNames, keyKinds), func(c *source.Column) bool {
			values, filled, empty := g.values(c)
			return empty == 0 && (len(values) == filled || !g.samples[c].Whole && len(values) >= filled/2)
		}))
		if last := len(g.t.Key) - 1; g.id == nil && last > 0 {
			var owners []string
			for _, c := range g.t.Key[:last] {
				owners = append(owners, c.Name)
			}
			g.fail("the key of %s is %s, but a run's id is one column that is unique within a tenant.\n"+
				"Make the rest the tenant with --tenant %s, or name another column with --id.", g.t, list(g.t.Key), strings.Join(owners, ","))
			return
		} else if g.id == nil {
			g.cannotTell("a run's id, which must be unique within a tenant", "--id", keyKinds)
			return
		}
		g.taken[g.id] = true
		g.doubt("ID", "No key makes %s unique; --id takes another column.", g.id.Name)
	}
	g.Table.ID = g.id.Name
}

var (
	deletedTimes = words(`(deleted|removed|trashed)(_at|_on|_time|_date)?|delete_time`)
	deletedFlags = words(`(is_)?(deleted|removed|trashed)|del_flag`)
)

func (g *guesser) where() {
	if text := g.given.Where; text != "" {
		if g.expression("--where", text) != nil {
			g.Table.Where = text
		}
		return
	}
	c := first(g.find(deletedFlags, source.Bool))
	if c != nil {
		g.Table.Where = c.SQL + " IS NOT TRUE"
	} else if c = first(g.find(slices.Concat(deletedTimes, deletedFlags), source.Integer|source.Float)); c != nil {
		g.Table.Where = "coalesce(" + c.SQL + ", 0) = 0"
	} else if c = first(g.find(deletedTimes, source.Timestamp|source.Text)); c != nil && c.Nullable {
		g.Table.Where = c.SQL + " IS NULL"
	} else {
		return
	}
	g.doubt("Where", "Rows that %s marks are hidden; --where none shows them.", c.Name)
}
