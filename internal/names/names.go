// Package names leads from the protocol's ids back to the names that a host has stored,
// as far as the default codecs tell them. It goes by an id's spelling alone, so it
// works over any store and at a client. What a host's own codec hides stays hidden.
package names

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/listruns/listruns/internal/ident"
	"github.com/listruns/listruns/storage/codec"
)

// StoredID returns the id that the opaque part of a run's id stands for: 3692 for
// 0000000000003692, and order:7731 for order_3A7731.---. Most ids stand for themselves.
func StoredID(opaque string) string {
	if strings.HasPrefix(opaque, "0") || strings.HasPrefix(opaque, "-0") {
		if stored, ok := codec.IntegerID().Decode(opaque); ok {
			return stored
		}
	}
	if !strings.HasSuffix(opaque, "-") && !strings.HasSuffix(opaque, "_") && !strings.Contains(opaque, "~") {
		return opaque // no translation, which is quicker to see than to decode
	}
	return decode(codec.ID(), opaque)
}

// OpaqueIDs returns the opaque ids that a person may mean by id: itself, and those
// that have it as their [StoredID]. Each is valid, and the likeliest is first.
func OpaqueIDs(id string) []string {
	if id == "" {
		return nil
	}
	all := slices.Compact([]string{id, codec.ID().Encode(id)})
	if padded := codec.IntegerID().Encode(id); StoredID(padded) == id {
		all = append(all, padded)
	}
	return slices.DeleteFunc(slices.Compact(all), func(opaque string) bool {
		return len(opaque) < ident.MinOpaque || !ident.Valid(opaque, ident.Plain)
	})
}

// Tenant returns the name of a tenant or a workspace: Café Müller for Caf_C3_A9_20M_C3_BCller.-.
func Tenant(id string) string { return decode(codec.Tenant(), id) }

// Workflow returns the name of a workflow whose store gives it none.
func Workflow(id string) string { return decode(codec.Workflow(), id) }

// Subject returns the name of a subject: Ann Lee for Ann~20Lee.
func Subject(id string) string { return decode(codec.Subject(), id) }

// decode returns name itself, unless it stands for text that a person can read.
func decode(c codec.Codec, name string) string {
	stored, ok := c.Decode(name)
	if !ok || strings.TrimSpace(stored) != stored || stored == "" {
		return name
	}
	if !utf8.ValidString(stored) || strings.ContainsFunc(stored, unicode.IsControl) {
		return name
	}
	return stored
}
