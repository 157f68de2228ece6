package record

import (
	"hash/crc32"
	"math/bits"
	"slices"
	"time"
)

// A Builder frames the JSON that its user appends to Buf. The order of calls
// is Begin, AppendKeys, EndRequired, EndMember for each member, then Finish.
type Builder struct {
	Buf     []byte
	Omitted uint32

	start    int
	present  uint32
	required int
	sizes    [len(Names)]int
}

// Begin starts a record at the end of dst.
func (b *Builder) Begin(dst []byte, created time.Time) {
	*b = Builder{start: len(dst), Buf: append(dst, make([]byte, headerSize)...)}
	header := b.Buf[b.start:]
	le.PutUint64(header[5:], uint64(created.Unix()))
	le.PutUint32(header[13:], uint32(created.Nanosecond()))
}

// AppendKeys opens the snapshot and leaves its owner's subject open, after the
// subject's tenant. The arguments must be well formed, so need no escaping.
func (b *Builder) AppendKeys(tenant, opaque, workflow, status string) {
	copy(b.Buf[b.start+25:], []byte{byte(len(tenant)), byte(len(opaque)), byte(len(workflow)), byte(len(status))})
	buf := append(append(b.Buf, beforeTenant...), tenant...)
	buf = append(append(buf, '/'), opaque...)
	buf = append(append(buf, beforeWorkflow...), workflow...)
	buf = append(append(buf, beforeStatus...), status...)
	buf = append(append(buf, beforeOwner...), tenant...)
	buf = append(append(buf, beforeSubject...), tenant...)
	b.Buf = append(buf, '"')
}

// EndRequired notes that the required members end here.
func (b *Builder) EndRequired() { b.required = len(b.Buf) - b.start - headerSize }

// EndMember notes that Buf[from:] is member i, with its leading comma.
func (b *Builder) EndMember(i, from int) {
	b.present |= 1 << i
	b.sizes[i] = len(b.Buf) - from
}

// Size returns the length that the finished record would have.
func (b *Builder) Size() int {
	return len(b.Buf) - b.start + len("}") + 4*(1+bits.OnesCount32(b.present))
}

// OmitLargest takes the largest optional member out again and returns its
// index. There must be one.
func (b *Builder) OmitLargest() int {
	largest, from := 0, b.start+headerSize+b.required
	for i, size := range b.sizes {
		if size > b.sizes[largest] {
			largest = i
		}
	}
	for _, size := range b.sizes[:largest] {
		from += size
	}
	b.Buf = append(b.Buf[:from], b.Buf[from+b.sizes[largest]:]...)
	b.sizes[largest] = 0
	b.present &^= 1 << largest
	b.Omitted |= 1 << largest
	return largest
}

// Finish closes the snapshot and returns Buf with the whole record, but for its checksum.
func (b *Builder) Finish() []byte {
	end := b.required
	buf := le.AppendUint32(append(b.Buf, '}'), uint32(end))
	for id := range Each(b.present) {
		end += b.sizes[id]
		buf = le.AppendUint32(buf, uint32(end))
	}
	rec := buf[b.start:]
	rec[0] = format(b.present | b.Omitted)
	le.PutUint32(rec[17:], b.present)
	le.PutUint32(rec[21:], b.Omitted)
	return buf
}

// Seal gives a record that has been built its checksum, which it needs to be stored
// or to pass [Record.Parse], and returns it.
func Seal(built []byte) []byte {
	le.PutUint32(built[1:], crc32.Checksum(built[5:], castagnoli))
	return built
}

// Trim appends a sealed copy of r without the members in drop or omit. Those in omit
// are marked.
func (r *Record) Trim(dst []byte, drop, omit uint32) []byte {
	b := Builder{start: len(dst), Omitted: (r.omitted | r.present&omit) &^ drop}
	dst = slices.Grow(dst, len(r.whole)-len(r.json)+r.Size(drop|omit))
	b.Buf = append(dst, r.whole[:headerSize+r.end(0)]...)
	b.EndRequired()
	for id := range Each(r.present &^ (drop | omit)) {
		from := len(b.Buf)
		b.Buf = append(b.Buf, r.spelled(id)...)
		b.EndMember(id, from)
	}
	dst = b.Finish()
	Seal(dst[b.start:])
	return dst
}
