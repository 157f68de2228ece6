// Package operations holds tests of what an operator does to the bundled stores:
// backups, restores and upgrades. They use only the public API and the databases'
// own tools.
package operations
