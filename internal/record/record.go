// Package record is the layout of an encoded run: how one is framed, verified
// and copied out as JSON. What the JSON may hold is package storage's concern.
//
// Integers are in little-endian order. Format 2 is format 1 with the members
// after [Extensions], or the flag [Damaged]; a run without those is written as
// format 1.
//
//	offset  size
//	0       1    format version
//	1       4    CRC-32C of all that follows
//	5       8    creation time: Unix seconds, signed
//	13      4    creation time: nanoseconds
//	17      4    the optional members present, a bit each by id
//	21      4    the optional members left out, and Damaged
//	25      4    the lengths of the tenant, opaque id, workflow and status, a byte each
//	29      …    the snapshot's JSON: required members, then optional ones in order
//	…       4×n  where the required members end in the JSON, then each optional one
//
// The JSON begins with the keys, spelled as [Builder.AppendKeys] spells them, so that a
// reader checks the very bytes that it sends.
package record

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math/bits"
	"time"

	"github.com/listruns/listruns/internal/ident"
	"github.com/listruns/listruns/internal/rfc3339"
)

const headerSize = 29

// The JSON around the keys.
const (
	beforeTenant   = `{"runId":"`
	beforeWorkflow = `","workflowId":"`
	beforeStatus   = `","status":"`
	beforeOwner    = `","owner":{"tenant":"`
	beforeSubject  = `","subject":{"tenant":"`
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	le         = binary.LittleEndian
	errLayout  = errors.New("encoded run is damaged: its layout is impossible")
)

// A Record is a view of a verified encoded run. It shares that run's memory.
type Record struct {
	CreatedAt                        time.Time
	Tenant, Opaque, Workflow, Status []byte

	present, omitted uint32
	json, ends       []byte
	whole            []byte
}

// Parse verifies b and makes r a view of it.
func (r *Record) Parse(b []byte) error {
	if len(b) < headerSize {
		return fmt.Errorf("encoded run is damaged: it has only %d bytes", len(b))
	}
	if b[0] != format(le.Uint32(b[17:])|le.Uint32(b[21:])) {
		return fmt.Errorf("encoded run is damaged or from a newer release: its format is %d", b[0])
	}
	if crc32.Checksum(b[5:], castagnoli) != le.Uint32(b[1:]) {
		return errors.New("encoded run is damaged: its checksum does not match")
	}
	if err := r.ParseBuilt(b); err != nil {
		return err
	}
	if len(r.Opaque) < ident.MinOpaque || !ident.Valid(r.Opaque, ident.Plain) || !ident.Valid(r.Workflow, ident.Name) || !rfc3339.Writable(r.CreatedAt) {
		return errLayout
	}
	return nil
}

// ParseBuilt is Parse for what a [Builder] has just returned, whose checksum and
// values need no second test.
func (r *Record) ParseBuilt(b []byte) error {
	r.CreatedAt = time.Unix(int64(le.Uint64(b[5:])), int64(le.Uint32(b[13:]))).UTC()
	r.present, r.omitted = le.Uint32(b[17:]), le.Uint32(b[21:])
	table := len(b) - 4*(1+bits.OnesCount32(r.present))
	if table <= headerSize || (r.present|r.omitted&^Damaged)&^All != 0 {
		return errLayout
	}
	r.json, r.ends, r.whole = b[headerSize:table], b[table:], b
	var end uint32
	for ends := r.ends; len(ends) >= 4; ends = ends[4:] {
		next := le.Uint32(ends)
		if next <= end {
			return errLayout
		}
		end = next
	}
	if end != uint32(len(r.json)-1) || !r.parseKeys(r.json[:r.end(0)], [4]byte(b[25:])) {
		return errLayout
	}
	return nil
}

// parseKeys finds the keys in the required members, s, and checks all that
// stands around them. The tenant and the status are the reader's to check, by
// comparing them with ones that it knows.
func (r *Record) parseKeys(s []byte, lengths [4]byte) bool {
	tenant, opaque, workflow, status := int(lengths[0]), int(lengths[1]), int(lengths[2]), int(lengths[3])
	const fixed = len(beforeTenant + "/" + beforeWorkflow + beforeStatus + beforeOwner + beforeSubject + `"`)
	if len(s) < fixed+3*tenant+opaque+workflow+status {
		return false
	}
	// Spelled out, each comparison with a constant compiles to a few instructions.
	ok := string(s[:len(beforeTenant)]) == beforeTenant
	r.Tenant, s = cut(s, len(beforeTenant), tenant)
	ok = ok && s[0] == '/'
	r.Opaque, s = cut(s, len("/"), opaque)
	ok = ok && string(s[:len(beforeWorkflow)]) == beforeWorkflow
	r.Workflow, s = cut(s, len(beforeWorkflow), workflow)
	ok = ok && string(s[:len(beforeStatus)]) == beforeStatus
	r.Status, s = cut(s, len(beforeStatus), status)
	ok = ok && string(s[:len(beforeOwner)]) == beforeOwner
	owner, s := cut(s, len(beforeOwner), tenant)
	ok = ok && string(s[:len(beforeSubject)]) == beforeSubject
	subject, s := cut(s, len(beforeSubject), tenant)
	return ok && s[0] == '"' && string(owner) == string(r.Tenant) && string(subject) == string(r.Tenant)
}

func cut(s []byte, skip, n int) (key, rest []byte) { return s[skip : skip+n], s[skip+n:] }

// end returns the i'th offset of the table.
func (r *Record) end(i int) int { return int(le.Uint32(r.ends[4*i:])) }

// ID returns the run's id, with its tenant.
func (r *Record) ID() string { return string(r.Tenant) + "/" + string(r.Opaque) }

// Bytes returns the encoded run.
func (r *Record) Bytes() []byte { return r.whole }

// Present returns the optional members that the record holds.
func (r *Record) Present() uint32 { return r.present }

// Omitted returns the members that were left out and marked, and [Damaged].
func (r *Record) Omitted() uint32 { return r.omitted }

// spelled returns an optional member with its comma and key, or nil.
func (r *Record) spelled(id int) []byte {
	if r.present&(1<<id) == 0 {
		return nil
	}
	i := bits.OnesCount32(r.present & (1<<id - 1))
	return r.json[r.end(i):r.end(i+1)]
}

// Member returns the JSON value of an optional member, or nil.
func (r *Record) Member(id int) []byte {
	s := r.spelled(id)
	return s[min(len(s), len(`,"":`)+len(Names[id])):]
}

// Required returns the JSON values of the required members that are no keys.
func (r *Record) Required() (owner, eventLogSchemaVersion []byte) {
	const beforeObject = len(beforeTenant+"/"+beforeWorkflow+beforeStatus+beforeOwner) - len(`{"tenant":"`)
	rest := r.json[beforeObject+len(r.Tenant)+len(r.Opaque)+len(r.Workflow)+len(r.Status) : r.end(0)]
	return rest[:bytes.LastIndexByte(rest, '}')+1], rest[bytes.LastIndexByte(rest, ':')+1:]
}

// GuessID returns the run id that a damaged encoded run seems to hold, or "".
func GuessID(b []byte) string {
	_, rest, _ := bytes.Cut(b[:min(len(b), 512)], []byte(beforeTenant))
	id, _, _ := bytes.Cut(rest, []byte(`"`))
	return string(id)
}
