package ui

// MemoryLedgerOf returns a MemoryLedger that remembers at least so many runs.
var MemoryLedgerOf = memoryLedger
