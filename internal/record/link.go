package record

// Runs is set by package storage, so that the rest of the library can use what that
// does not export. A run is a *storage.Run. Package paging has the typed forms.
//
// Unlike functions in variables, methods that a program never calls are not linked.
var Runs interface {
	Salvage(dst []byte, run any, drop uint32) (built []byte, unusable []error, err error)
	Decode(dst any, rec *Record, drop uint32, like any) error
	Field(run any, id int) any
}
