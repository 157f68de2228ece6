package operations_test

import (
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/integration/internal/hosttest"
)

var (
	backupSection = regexp.MustCompile(`(?s)\n## Back up and restore\n.*?\n## `)
	shellBlock    = regexp.MustCompile("(?s)```sh\n(.*?)```")
	usesSQLite    = regexp.MustCompile(`(?m)^sqlite3 `)
)

func TestTheGuidesBackupCommands(t *testing.T) {
	t.Parallel()
	guide, err := os.ReadFile("../../docs/operations.md")
	require.NoError(t, err)
	blocks := shellBlock.FindAllStringSubmatch(string(backupSection.Find(guide)), -1)
	require.GreaterOrEqual(t, len(blocks), 3)
	for _, block := range blocks {
		script, kind := block[1], "postgres"
		if usesSQLite.MatchString(script) {
			kind = "sqlite"
		}
		t.Run(kind, func(t *testing.T) {
			source, copied := newDatabase[kind](t), newDatabase[kind](t)
			source.host().Must(t, "migrate")
			o, _ := fill(t, source)
			copied.shell(t, t.TempDir(), `host() { "$HOST" "$@"; }; `+script,
				"HOST="+hosttest.Command(t).Path, "OLD="+source.dsn, "NEW="+copied.dsn)
			o.requireRight(t, copied)
		})
	}
}
