package storage_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/tenant"
)

// The usual owner is read by its spelling, so these stand on both sides of that.
func TestOwnersOfEverySpelling(t *testing.T) {
	plain := storage.Subject{Tenant: "acme", Issuer: "urn:x", ID: "ann", Lane: storage.LaneOIDC, Kind: storage.KindUser}
	for name, change := range map[string]func(*storage.Owner){
		"plain":        func(*storage.Owner) {},
		"other script": func(o *storage.Owner) { o.Subject.ID = "Аня" },
		"quotes":       func(o *storage.Owner) { o.Subject.Issuer = `x","subjectId":"bob` },
		"backslash":    func(o *storage.Owner) { o.Subject.ID = `CORP\ann` },
		"braces":       func(o *storage.Owner) { o.Subject.ID = "}}" },
		"workspace":    func(o *storage.Owner) { o.Workspace = "west" },
		"key class":    func(o *storage.Owner) { o.Subject.Lane, o.Subject.KeyClass = storage.LaneSAML, "opaque-idp" },
		"actor":        func(o *storage.Owner) { o.Subject.ID, o.Subject.Actor = "bob", &plain },
	} {
		t.Run(name, func(t *testing.T) {
			run := storage.Run{
				ID: tenant.RunID{Tenant: "acme", Opaque: "0123456789abcdef"}, CreatedAt: time.Unix(1, 0),
				WorkflowID: "build", Status: filter.Running, Owner: storage.Owner{Tenant: "acme", Subject: plain},
			}
			change(&run.Owner)
			encoded, err := storage.Encode(&run)
			require.NoError(t, err)
			got, err := storage.Decode(encoded)
			require.NoError(t, err)
			assert.Equal(t, run.Owner, got.Owner)
			assert.Contains(t, run.Facts().Labels, filter.Pair{Name: filter.LabelSubject, Value: run.Owner.Subject.ID})
		})
	}
}
