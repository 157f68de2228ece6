// Package faults breaks the reference host and its databases while clients walk
// and write, then checks every acknowledged write and served page. It has only
// tests, and docs/operations.md says what they show. The long forms run with
//
//	LISTRUNS_LONG=1 go test -timeout 1h ./integration/faults
package faults
