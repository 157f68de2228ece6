package bundled_test

import (
	"os"
	"testing"

	"github.com/listruns/listruns/integration/internal/dbtest"
)

func TestMain(m *testing.M) {
	if job := os.Getenv(victimJob); job != "" {
		os.Exit(victim(job, os.Args[1], os.Args[2]))
	}
	dbtest.Main(m)
}
