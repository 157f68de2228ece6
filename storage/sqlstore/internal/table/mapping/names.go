package mapping

import (
	"cmp"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/ident"
	"github.com/listruns/listruns/storage/codec"
	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
)

func (m *Mapping) setNames() (err error) {
	for _, name := range m.Spec.Tenant {
		c, err := m.keyOrText("Table.Tenant", name)
		if err != nil {
			return err
		}
		m.Tenants = append(m.Tenants, c)
	}
	if m.Workflow, err = m.keyOrText("Table.Workflow", m.Spec.Workflow); err != nil {
		return err
	}
	if m.ID, err = m.KeyColumn("Table.ID", m.Spec.ID); err != nil {
		return err
	}
	tenants, ids, given := codec.Tenant(), codec.ID(), m.Spec.Codecs
	if len(m.Tenants) > 1 {
		tenants = codec.TenantParts()
	}
	if m.ID.Kind == dialect.Integer {
		ids = codec.IntegerID()
	}
	m.Codecs = Codecs{cmp.Or(given.Tenant, tenants), cmp.Or(given.ID, ids), cmp.Or(given.Workflow, codec.Workflow())}
	return nil
}

// OpaqueOf returns the opaque part of a run's id, and whether the codec gave it.
func (m *Mapping) OpaqueOf(stored string) (string, bool) {
	if name := m.Codecs.ID.Encode(stored); len(name) >= ident.MinOpaque && ident.Valid(name, ident.Plain) {
		return name, true
	}
	return codec.Digest(stored), false
}

// WorkflowOf returns the id of a stored workflow, and its name if that is another.
func (m *Mapping) WorkflowOf(stored string) (id, name string) {
	id = m.Codecs.Workflow.Encode(stored)
	if !ident.Valid(id, ident.Name) {
		id = codec.Digest(stored)
	}
	isText := m.Workflow.Kind == dialect.Text || m.Workflow.Kind == dialect.Enum
	if id == stored || !isText || (filter.Workflows{Names: []string{stored}}).Validate() != nil {
		return id, ""
	}
	return id, stored
}

// Decode returns the stored value that a name tells, if it does. If the name may be
// a digest, which tells only how a value begins, it returns that too.
func Decode(c codec.Codec, name string) (stored []string, digest *codec.Match) {
	match, ok := codec.Find(c, name)
	if match.Whole {
		stored = []string{match.Text}
		match, ok = codec.Find(codec.ID(), name) // a host's codec may take a digest for a name
	}
	if ok && !match.Whole {
		digest = &match
	}
	return stored, digest
}
