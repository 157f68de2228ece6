package formats_test

import (
	"testing"

	"github.com/listruns/listruns/integration/internal/dbtest"
)

func TestMain(m *testing.M) { dbtest.Main(m) }
