package listruns_test

import (
	"go/build"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	module = "github.com/listruns/listruns/"
	sql    = "storage/sqlstore/internal/"
)

// layers is the layout from the bottom up. A package imports only from the lines
// above its own. A folder that is not named is on the line of its parent.
var layers = [][]string{
	{"internal/ident", "internal/jsonscan", "internal/uuid", "internal/gate", "internal/reply"},
	{"internal/calendar", "internal/rfc3339", "internal/cause", "storage/codec"},
	{"internal/names"},
	{"filter", "tenant"},
	{"internal/record"},
	{"storage"},
	{"internal/display"},
	{"internal/paging", "internal/runfile"},
	{"internal/token", "internal/scan", "internal/stored"},
	{"cursor"},
	{sql + "sqltext", sql + "fetch", sql + "bundled/cut", sql + "bundled/rollup"},
	{sql + "dialect", sql + "expr"},
	{sql + "clock"},
	{sql + "table/mapping"},
	{sql + "table/condition"},
	{sql + "keyset"},
	{sql + "conn"},
	{sql + "catalog"},
	{sql + "bulk", sql + "bundled/schema"},
	{"storage/sqlstore/internal"},
	{"storage/memory", "storage/sqlstore", "storage/compose", "runlist"},
	{"runlist/history", "runlist/client", "runlist/ui", "storagetest/report"},
	{"storagetest/internal"},
	{"storagetest", "storagetest/endpoint"},
}

// strangers are what a folder's packages do not import at all.
var strangers = map[string][]string{
	"storage": {"net/http", module + "cursor", module + "internal/token", module + "internal/reply"},
	"runlist": {"database/sql", module + "storage/sqlstore", module + "storage/memory"},
}

func layerOf(pkg string) int {
	for dir := pkg; dir != "."; dir = path.Dir(dir) {
		if i := slices.IndexFunc(layers, func(layer []string) bool { return slices.Contains(layer, dir) }); i >= 0 {
			return i
		}
	}
	return -1
}

func TestImportsPointOneWay(t *testing.T) {
	checked := 0
	require.NoError(t, fs.WalkDir(os.DirFS("."), ".", func(dir string, d fs.DirEntry, err error) error {
		if err != nil || !d.IsDir() || dir == "." {
			return err
		} else if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil || d.Name() == "testdata" || d.Name()[0] == '.' {
			return fs.SkipDir
		}
		pkg, _ := build.ImportDir(dir, 0) // a folder without Go files has no imports
		top, _, _ := strings.Cut(dir, "/")
		for _, imported := range pkg.Imports {
			assert.NotContains(t, strangers[top], imported, "%s imports it", dir)
			if own, ok := strings.CutPrefix(imported, module); ok {
				checked++
				assert.GreaterOrEqual(t, layerOf(own), 0, "%s is in no layer", own)
				assert.Less(t, layerOf(own), layerOf(dir), "%s imports %s", dir, own)
			}
		}
		return nil
	}))
	assert.Greater(t, checked, 50)
}

// importsOf returns the packages of this module that one imports, directly or not.
func importsOf(t *testing.T, dir string) (all []string) {
	pkg, err := build.ImportDir(dir, 0)
	require.NoError(t, err)
	for _, imported := range pkg.Imports {
		if own, ok := strings.CutPrefix(imported, module); ok {
			all = append(append(all, own), importsOf(t, own)...)
		}
	}
	return all
}

// Which rows a query selects must not depend on a table's indexes. Only these packages know
// of those, or could ask the database.
func TestAConditionCannotNameAnIndex(t *testing.T) {
	imports := importsOf(t, sql+"table/condition")
	require.Contains(t, imports, sql+"table/mapping")
	for _, knowing := range []string{"catalog", "keyset", "conn", "table"} {
		assert.NotContains(t, imports, sql+knowing)
	}
}
