//go:build !race

package storagetest_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storagetest/report"
)

func TestAllMembersAsksForLabelsOnlyOfAStoreThatDeclaresThem(t *testing.T) {
	forget := func(r *storage.Run) { r.Labels, r.WorkflowName = nil, "" }
	results := checkTable(t, func(store *table) { store.Members, store.read = storage.AllMembers, forget })
	require.NoError(t, results.Err())
	assert.True(t, slices.Contains(results.Rules(report.Skip), "payload/labels"))

	for name, declare := range map[string]func(*table){
		"in its features": func(store *table) { store.Members, store.features.Labels = storage.AllMembers, []string{"branch"} },
		"in its harness":  func(store *table) { store.Members = storage.MemberLabels },
	} {
		results = checkTable(t, func(store *table) {
			declare(store)
			store.read = forget
		})
		assert.Contains(t, results.Rules(report.Fail), "payload/labels", name)
	}
}
