package main

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheTutorialShowsEachFileWhole(t *testing.T) {
	tutorial, err := os.ReadFile("../../docs/tutorial.md")
	require.NoError(t, err)
	for _, name := range []string{"schema.sql", "jobs.go", "main.go", "main_test.go"} {
		file, err := os.ReadFile(name)
		require.NoError(t, err)
		assert.Contains(t, string(tutorial), "\n"+string(file)+"```\n", name)
	}
}
