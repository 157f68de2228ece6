package memory_test

import (
	"context"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/memory"
	"github.com/listruns/listruns/storagetest"
)

func TestHistoryKit(t *testing.T) {
	storagetest.RunHistory(t, func(t testing.TB) storagetest.HistoryHarness {
		var byCredential sync.Map
		store, err := memory.NewHistory(func(_ context.Context, f storage.Fence) (storage.Authority, error) {
			v, _ := byCredential.Load(f.CredentialID)
			a, _ := v.(storage.Authority)
			return a, nil
		})
		require.NoError(t, err)
		return storagetest.HistoryHarness{
			Store: store, Insert: store.Put, Audits: store.Audits, Replays: true,
			SetAuthority: func(_ context.Context, f storage.Fence, a storage.Authority) error {
				byCredential.Store(f.CredentialID, a)
				return nil
			},
		}
	})
}

func TestHistoryNeedsAuthority(t *testing.T) {
	_, err := memory.NewHistory(nil)
	assert.ErrorContains(t, err, "source of authority")
}
