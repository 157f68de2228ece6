package record

// Package storage sets these, so that the rest of the library can use what it
// does not export. run is a *storage.Run. Package paging has their typed forms.
var (
	Salvage func(dst []byte, run any, drop uint32) (encoded []byte, unusable []error, err error)
	Decode  func(dst any, rec *Record, drop uint32, like any) error
	Fields  func(run any) [NumMembers]any
)
