package ui

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestIfSlowLeavesNothingRunning(t *testing.T) {
	begun, ended := make(chan struct{}), false
	meanwhile := func() {
		close(begun)
		ended = true
	}
	assert.PanicsWithValue(t, "store", func() {
		ifSlow(func() { <-begun; panic("store") }, meanwhile)
	})
	assert.True(t, ended)

	begun = make(chan struct{})
	assert.PanicsWithValue(t, "writer", func() {
		ifSlow(func() { <-begun }, func() { close(begun); panic("writer") })
	}, "in the timer's goroutine it would end the process")
}
