package schema

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A released migration never changes. A change to the schema is a new file, and a new line here.
func TestMigrationsAreFrozen(t *testing.T) {
	want := map[string]string{
		"postgres/migration3.sql": "a785e721e9f1808e",
		"postgres/migration4.sql": "420a71a61ced1076",
		"sqlite/migration3.sql":   "72d90ee4561907d4",
		"sqlite/migration4.sql":   "a5fcd293898dacc5",
	}
	files, err := fs.Glob(scripts, "*/migration*.sql")
	require.NoError(t, err)
	require.Len(t, files, 2*len(addedColumns))
	got := map[string]string{}
	for _, file := range files {
		text, err := scripts.ReadFile(file)
		require.NoError(t, err)
		got[file] = fmt.Sprintf("%x", sha256.Sum256(text))[:16]
	}
	assert.Equal(t, want, got)
	assert.Contains(t, addedColumns, Version)
}

func TestTheTriggerKnowsTheLibrarysWrites(t *testing.T) {
	text, err := scripts.ReadFile("postgres/triggers.sql")
	require.NoError(t, err)
	assert.Contains(t, string(text), "'"+WriteMark+"'")
}
